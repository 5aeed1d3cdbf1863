// The matrix product of Metal Performance Shaders, for `float`.
#include <array>

#include "commands.hpp"

namespace stand_in {
namespace {

struct MatrixDescriptor final : Object {
    UInt rows = 0;
    UInt columns = 0;
    UInt row_bytes = 0;
};

struct Matrix final : Object {
    const Methods& methods() const override {
        static const Methods& all =
            table({on("initWithBuffer:offset:descriptor:",
                      [](Matrix& self, Object* given, UInt start, Object* descriptor) -> Object* {
                          self.buffer = Ref<Buffer>(given);
                          self.offset = start;
                          self.shape = Ref<MatrixDescriptor>(descriptor);
                          const MatrixDescriptor& own = *self.shape.get();
                          require(start % 4 == 0 &&
                                      start + (own.rows - 1) * own.row_bytes + 4 * own.columns <=
                                          self.buffer->length,
                                  "a matrix doesn't fit its buffer");
                          return &self;
                      })});
        return all;
    }

    bool has_shape(UInt rows, UInt columns, bool is_transposed) const {
        return (is_transposed ? std::pair(columns, rows) : std::pair(rows, columns)) ==
               std::pair(shape->rows, shape->columns);
    }

    float& at(UInt row, UInt column, bool is_transposed) const {
        return reinterpret_cast<float*>(buffer->on_gpu + offset +
                                        (is_transposed ? column : row) *
                                            shape->row_bytes)[is_transposed ? row : column];
    }

    Ref<Buffer> buffer;
    UInt offset = 0;
    Ref<MatrixDescriptor> shape;
};

struct Problem {
    /// It reads the result even where `beta` is 0, since Apple doesn't promise otherwise.
    void solve(const Matrix& a, const Matrix& b, const Matrix& c) const {
        for (UInt i = 0; i < rows * columns; ++i) {
            float sum = 0;
            for (UInt k = 0; k < depth; ++k) {
                sum += a.at(i / columns, k, transposes_a) * b.at(k, i % columns, transposes_b);
            }
            float& result = c.at(i / columns, i % columns, false);
            result = static_cast<float>(alpha * sum + beta * result);
        }
    }

    bool transposes_a;
    bool transposes_b;
    UInt rows;
    UInt columns;
    UInt depth;
    double alpha;
    double beta;
};

struct Multiplication final : Object {
    const Methods& methods() const override {
        static const Methods& all =
            table({on("initWithDevice:transposeLeft:transposeRight:resultRows:resultColumns:"
                      "interiorColumns:alpha:beta:",
                      [](Multiplication& self, Object* device, bool left, bool right, UInt rows,
                         UInt columns, UInt depth, double alpha, double beta) -> Object* {
                          require(device == the_device(), "a product is for no device");
                          self.problem = {left, right, rows, columns, depth, alpha, beta};
                          return &self;
                      }),
                   on("encodeToCommandBuffer:leftMatrix:rightMatrix:resultMatrix:",
                      [](Multiplication& self, Object* commands, Object* a, Object* b, Object* c) {
                          self.encode(commands, Ref<Matrix>(a), Ref<Matrix>(b), Ref<Matrix>(c));
                      })});
        return all;
    }

    void encode(Object* commands, const Ref<Matrix>& a, const Ref<Matrix>& b,
                const Ref<Matrix>& c) const {
        require(a->has_shape(problem.rows, problem.depth, problem.transposes_a) &&
                    b->has_shape(problem.depth, problem.columns, problem.transposes_b) &&
                    c->has_shape(problem.rows, problem.columns, false),
                "a product's matrices have the wrong shapes");
        const auto pass = std::make_shared<Step>();
        pass->use(a->buffer.get(), false);
        pass->use(b->buffer.get(), false);
        pass->use(c->buffer.get(), true);
        pass->stages[0].emplace_back(
            [a, b, c, own = problem] { own.solve(*a.get(), *b.get(), *c.get()); });
        add_pass(commands, pass);
    }

    Problem problem{};
};

Object* describe_matrix(UInt rows, UInt columns, UInt row_bytes, std::uint32_t type) {
    require(type == (0x10000000 | 32) && row_bytes >= 4 * columns && row_bytes % 4 == 0,
            "a matrix is wrongly described");
    auto* const descriptor = new MatrixDescriptor;
    descriptor->rows = rows;
    descriptor->columns = columns;
    descriptor->row_bytes = row_bytes;
    return autorelease(descriptor);
}

[[maybe_unused]] const std::array shader_classes{
    allocating_class<Matrix>("MPSMatrix"),
    allocating_class<Multiplication>("MPSMatrixMultiplication"),
    new Class("MPSMatrixDescriptor",
              {on("matrixDescriptorWithRows:columns:rowBytes:dataType:",
                  [](Class&, UInt rows, UInt columns, UInt row_bytes, std::uint32_t type) {
                      return describe_matrix(rows, columns, row_bytes, type);
                  })})};

}  // namespace
}  // namespace stand_in
