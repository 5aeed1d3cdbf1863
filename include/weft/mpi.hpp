// Vectors, slices and fields between the ranks of an MPI job. Link `weft::mpi`.
#pragma once

#include <weft/mpi/communicator.hpp>
#include <weft/mpi/grid.hpp>
#include <weft/mpi/request.hpp>
