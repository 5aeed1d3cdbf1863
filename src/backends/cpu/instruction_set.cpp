#include "backends/cpu/instruction_set.hpp"

#include <algorithm>
#include <string>

#include "support/errors.hpp"
#include "support/switches.hpp"

namespace weft::detail {
namespace {

InstructionSet widest_supported() {
#ifdef __x86_64__
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
        __builtin_cpu_supports("popcnt")) {
        const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
        return wide ? InstructionSet::avx512 : InstructionSet::avx2;
    }
#endif
    return InstructionSet::baseline;
}

InstructionSet widest_allowed() {
    const std::string name = setting_of("WEFT_CPU_INSTRUCTIONS");
    if (name.empty() || name == "avx512") {
        return InstructionSet::avx512;
    }
    if (name != "avx2" && name != "baseline") {
        fail<InvalidArgument>("WEFT_CPU_INSTRUCTIONS: expected baseline, avx2 or avx512, got '{}'",
                              name);
    }
    return name == "avx2" ? InstructionSet::avx2 : InstructionSet::baseline;
}

}  // namespace

InstructionSet host_instruction_set() {
    static const InstructionSet chosen = std::min(widest_supported(), widest_allowed());
    return chosen;
}

}  // namespace weft::detail
