// With tuning on, the first launch of independent threads with an automatic tile times several
// tiles on copies of its outputs, and later ones use the fastest. `WEFT_TUNE=1` starts a program
// with it.
#pragma once

namespace weft {

bool tile_tuning();

/// Applies to later launches from all threads, and returns the old setting.
bool set_tile_tuning(bool on);

}  // namespace weft
