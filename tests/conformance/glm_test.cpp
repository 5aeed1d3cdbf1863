#include <glm/glm.hpp>
#include <glm/gtc/quaternion.hpp>

#include "conformance/native.hpp"

namespace weft::test {
namespace {

glm::vec3 vector_from(U64 bits) {
    return {small_real(bits), small_real(bits >> 12), small_real(bits >> 24)};
}

TEST(Glm, Vectors) {
    expect_native([](U64 a, U64 b) {
        const glm::vec3 u = vector_from(a);
        const glm::vec3 v = vector_from(b);
        const glm::vec3 bounced = glm::reflect(u, glm::normalize(v));
        const glm::vec2 mixed = glm::mix(glm::vec2(u), glm::fract(glm::vec2(v)), 0.25F);
        const glm::ivec3 cell = glm::ivec3(glm::floor(u)) % 3;
        return results(glm::dot(u, v), glm::cross(u, v)[static_cast<int>(a % 3)], glm::length(u),
                       bounced.x, bounced.z, mixed.x, mixed.y, glm::smoothstep(-1.0F, 1.0F, u.y),
                       glm::clamp(u, -1.0F, 2.0F).z, cell.y, glm::packUnorm4x8(glm::vec4(u, 1)));
    });
}

TEST(Glm, MatricesAndQuaternions) {
    expect_native([](U64 a, U64 b) {
        const glm::quat turn = glm::normalize(glm::quat(1.0F, vector_from(a)));
        glm::mat4 transform = glm::mat4_cast(turn);
        transform[3] = glm::vec4(vector_from(b), 1);
        const glm::vec4 back = glm::inverse(transform) * glm::vec4(turn * vector_from(b), 1);
        return results(back.x, back.y, back.z, glm::determinant(glm::dmat3(transform)),
                       glm::transpose(transform)[static_cast<int>(a % 4)][static_cast<int>(b % 4)]);
    });
}

void advance(float step, const glm::vec3& velocity, glm::vec3& position) {
    position += step * velocity;
}

TEST(Glm, AsElements) {
    Vec<glm::vec3> positions(101, glm::vec3(1, 2, 3));
    launch<advance>(positions.size(), 0.5F, Vec<glm::vec3>(101, glm::vec3(2, 4, 8)), positions);
    EXPECT_EQ(positions.to_vector(), std::vector(101, glm::vec3(2, 4, 7)));
}

}  // namespace
}  // namespace weft::test
