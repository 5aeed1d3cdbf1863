// Tests that the guards' proofs are sound. Random kernels run with and without their guards, in an
// evaluator that sees every access, on launches that include the extremes of each type.

#include <gmock/gmock.h>

#include "compiler/ir/evaluate.hpp"
#include "compiler/ir/formats/dump.hpp"
#include "compiler/ir/formats/parse.hpp"
#include "compiler/ir/verify.hpp"
#include "compiler/passes/guards/assumptions.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/random_indexing.hpp"
#include "support/switches.hpp"

namespace weft::detail::ir {
namespace {

constexpr std::array<std::uint32_t, 3> random_tile{2, 2, 1};

struct RandomLaunch final : LaunchValues {
    explicit RandomLaunch(std::mt19937& random) {
        constexpr std::array<std::int64_t, 8> extremes{
            -1, -3, INT32_MAX, INT32_MIN, UINT32_MAX, INT64_MAX, INT64_MIN, INT64_MAX / 2 + 2};
        extents = {1 + random() % 4, 1 + random() % 3, 1};
        counts = {random() % 2 * 12 + random() % 6, random() % 2 * 12 + random() % 6};
        for (std::int64_t& scalar : scalars) {
            scalar = random() % 5 == 0 ? extremes.at(random() % extremes.size()) : random() % 9;
        }
    }

    std::uint64_t extent(std::size_t axis) const override { return extents.at(axis); }
    std::uint64_t count(std::uint32_t argument) const override { return counts.at(argument); }
    const void* value(std::uint32_t /*argument*/) const override { return scalars.data(); }

    std::array<std::uint64_t, 3> extents{};
    std::array<std::uint64_t, 2> counts{};
    std::array<std::int64_t, random_scalars> scalars{};
};

/// What one thread did.
struct ThreadOutcome {
    /// It left its memory or divided by zero, and was stopped there.
    bool trespassed = false;
    bool broke_promise = false;
    bool faulted = false;
    bool ended = false;
    std::vector<std::uint64_t> outputs;
    std::map<std::uint64_t, std::uint64_t> stored;
};

class ThreadEvaluator {
public:
    ThreadEvaluator(const Kernel& kernel, const RandomLaunch& launch, std::uint64_t x,
                    std::uint64_t y)
        : code_(kernel.code),
          launch_(launch),
          position_{x, y, 0},
          ends_(match_blocks(code_)),
          values_(code_.size()),
          variables_(kernel.variables.size()) {}

    ThreadOutcome run(int steps, bool faults_stop) {
        std::vector<std::size_t> loops;
        std::size_t i = 0;
        for (; i < code_.size() && steps > 0 && !outcome_.trespassed &&
               !(faults_stop && outcome_.faulted);
             ++i, --steps) {
            const Instruction& in = code_[i];
            if (in.op == Op::else_ || (in.op == Op::if_ && values_[in.operands[0]] == 0)) {
                i = ends_[i];
            } else if (in.op == Op::loop) {
                loops.push_back(i);
            } else if (in.op == Op::end_loop) {
                i = loops.back();
            } else if (in.op == Op::break_) {
                i = ends_[loops.back()];
                loops.pop_back();
            } else if (info(in.op).effect != Effect::control) {
                values_[i] = execute(in) & low_bits(bits_of(in.type));
            }
        }
        outcome_.ended = i == code_.size();
        return outcome_;
    }

private:
    std::uint64_t builtin(const Instruction& in) const {
        switch (in.mode_as<Builtin>()) {
        case Builtin::extent: return launch_.extent(in.immediate);
        case Builtin::position: return position_.at(in.immediate);
        case Builtin::index: return position_[0] + launch_.extent(0) * position_[1];
        case Builtin::tile_extent: return random_tile.at(in.immediate);
        case Builtin::tile_position: return position_.at(in.immediate) / 2;
        default: return position_[0] % 2 + 2 * (position_[1] % 2);
        }
    }

    std::uint64_t access(const Instruction& in, std::uint64_t offset, std::uint64_t value) {
        if (in.root == 2) {
            return launch_.scalars.at(offset / 8);
        }
        const Instruction& scaled = code_[in.operands[0]];
        const bool has_index = scaled.op == Op::mul && values_[scaled.operands[1]] == 4;
        outcome_.trespassed |=
            (has_index ? values_[scaled.operands[0]] : offset / 4) >= launch_.count(in.root);
        if (in.op == Op::store) {
            outcome_.stored[offset] = value;
        }
        return offset * 5 / 4 % 13 - 1;
    }

    std::uint64_t execute(const Instruction& in) {
        std::array<std::uint64_t, 4> x{};
        std::ranges::transform(in.inputs(), x.begin(), [&](Value v) { return values_[v]; });
        switch (in.op) {
        case Op::constant: return in.immediate;
        case Op::builtin: return builtin(in);
        case Op::count: return launch_.count(in.root);
        case Op::get: return variables_[in.immediate];
        case Op::set: return variables_[in.immediate] = x[0];
        case Op::load:
        case Op::store: return access(in, x[0], x[1]);
        case Op::output: return outcome_.outputs.emplace_back(x[0]);
        case Op::fault: outcome_.faulted = true; return 0;
        case Op::has_faulted: return outcome_.faulted ? 1 : 0;
        default: break;
        }
        const std::uint64_t result = evaluate(in, code_[in.operands[0]].type, x[0], x[1], x[2]);
        outcome_.trespassed |= is_division(in.op) && x[1] == 0;
        if (in.mode == no_signed_wrap) {
            const Int128 a = as_signed(x[0], in.type);
            const Int128 b = as_signed(x[1], in.type);
            const Int128 exact = in.op == Op::mul ? a * b : a + (in.op == Op::add ? b : -b);
            outcome_.broke_promise |= exact != as_signed(result, in.type);
        }
        return result;
    }

    const std::vector<Instruction>& code_;
    const RandomLaunch& launch_;
    std::array<std::uint64_t, 3> position_;
    std::vector<std::size_t> ends_;
    std::vector<std::uint64_t> values_;
    std::vector<std::uint64_t> variables_;
    ThreadOutcome outcome_;
};

struct GuardTally {
    int faults = 0;
    int clean_runs = 0;
    int assuming = 0;
    int versioned = 0;
};

void compare_threads(const Kernel& plain, const Kernel& guarded, const RandomLaunch& launch,
                     bool faults_stop, GuardTally& tally) {
    const std::uint64_t whole = plain.cooperative ? 1 : 0;
    for (std::uint64_t y = 0; y < launch.extent(1) + launch.extent(1) % 2 * whole; ++y) {
        for (std::uint64_t x = 0; x < launch.extent(0) + launch.extent(0) % 2 * whole; ++x) {
            const ThreadOutcome wanted = ThreadEvaluator(plain, launch, x, y).run(400, false);
            const int steps = wanted.ended || wanted.trespassed ? 4000 : 400;
            const ThreadOutcome got =
                ThreadEvaluator(guarded, launch, x, y).run(steps, faults_stop);
            ASSERT_FALSE(got.trespassed) << "thread " << x << ", " << y;
            ASSERT_FALSE(got.broke_promise && guarded.code != plain.code);
            if (wanted.trespassed) {
                ASSERT_TRUE(got.faulted);
                ++tally.faults;
            } else if (wanted.ended) {
                ASSERT_TRUE(got.ended && !got.faulted);
                ASSERT_EQ(got.outputs, wanted.outputs);
                ASSERT_EQ(got.stored, wanted.stored);
                ++tally.clean_runs;
            }
        }
    }
}

auto count_loops(const Kernel& kernel) {
    return std::ranges::count(kernel.code, Op::loop, &Instruction::op);
}

/// `WEFT_TEST_GUARD_SEEDS` sets the number of kernels.
TEST(Guards, FaultExactlyWhereARandomKernelGoesWrong) {
    const std::string setting = setting_of("WEFT_TEST_GUARD_SEEDS");
    const unsigned seeds = setting.empty() ? 400 : std::stoul(setting);
    GuardTally tally;
    for (unsigned seed = 0; seed < seeds; ++seed) {
        Kernel plain;
        const RandomIndexing generator(plain, seed);
        rewrite(plain, [](Builder& b, const Instruction& in, Value) { return b.emit(in); });
        remove_dead_code(plain);
        std::mt19937 random(seed);
        const RandomLaunch first(random);
        Kernel for_gpu = plain;
        const auto assumptions =
            guard_accesses(for_gpu, plain, {.tile = random_tile, .rank = 2, .launch = &first});
        Kernel for_cpu = plain;
        guard_until_fault(for_cpu, true);
        verify(for_gpu);
        verify(for_cpu);
        tally.assuming += assumptions != nullptr ? 1 : 0;
        tally.versioned += count_loops(for_cpu) > count_loops(plain) ? 1 : 0;
        for (int round = 0; round < 6; ++round) {
            const RandomLaunch launch = round == 0 ? first : RandomLaunch(random);
            const bool serves = assumptions == nullptr ||
                                assumptions->hold(launch, *std::pmr::new_delete_resource());
            ASSERT_TRUE(serves || round > 0) << "seed " << seed;
            for (const Kernel* guarded : {&for_cpu, &for_gpu}) {
                if (serves || guarded == &for_cpu) {
                    compare_threads(plain, *guarded, launch, guarded == &for_cpu, tally);
                }
                ASSERT_FALSE(HasFailure())
                    << "seed " << seed << ", extents " << testing::PrintToString(launch.extents)
                    << ", counts " << testing::PrintToString(launch.counts) << ", values "
                    << testing::PrintToString(launch.scalars) << '\n'
                    << dump(plain) << dump(*guarded);
            }
        }
    }
    EXPECT_GT(std::min(tally.faults, tally.clean_runs), seeds);
    EXPECT_GT(std::min(tally.assuming, tally.versioned), seeds / 20);
}

TEST(Guards, UntilAFaultAreOneComparisonOfAnIndex) {
    Kernel kernel = parse(R"(kernel k (floats: contract, cooperative)
  parameter0: tile memory, written, size=12 align=4
  parameter1: value, size=1 align=1
  root0: parameter0, size=0 align=4
code
  %i: u64 = builtin position.0
  %start: u64 = mul %i, 12:u64
  %member: u64 = add %start, 8:u64
  store root0 bytes=4 align=4 %start, 1
  store root0 bytes=4 align=4 %member, 2
)");
    guard_until_fault(kernel, true);
    EXPECT_THAT(dump(kernel), testing::EndsWith(R"(
  %4: bool = ult %1, %0
  %5: bool = invert %4
  if %5
    fault message0 %1, %0
  end_if
  store root0 bytes=4 align=4 %2, 1
  store root0 bytes=4 align=4 %3, 2
)"));
}

}  // namespace
}  // namespace weft::detail::ir
