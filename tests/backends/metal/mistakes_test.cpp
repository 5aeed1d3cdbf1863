// Plants a mistake of each kind that Metal would refuse or punish, and sees the stand-in do the
// same. Each test also has the right way, so that nothing else explains the failure.
#include <weft/program.hpp>

#include "backends/metal/stand_in.hpp"
#include "harness/fixtures.hpp"

namespace weft::test {
namespace {

using namespace detail::metal;

class PlantedMistake : public OnStandIn {
protected:
    testing::AssertionResult is_refused(const std::string& helpers, const std::string& body,
                                        const char* cause, int index = 30) const {
        return throws<CompileError>([&] { build(helpers, body, index); }, {cause});
    }

    void build(const std::string& helpers, const std::string& body, int index = 30) const {
        Program::from_source(device, helpers + "kernel void k(device float* y [[buffer(" +
                                         std::to_string(index) + ")]]) {" + body + "}");
    }
};

TEST_F(PlantedMistake, InTheLanguage) {
    build("float f(device float* p) { return *p; } float g(thread float& x) { return x; }",
          "threadgroup float held[8192]; float x = 1.5; held[1] = f(y) * g(x); *y = held[1];");
    EXPECT_TRUE(is_refused("", "double x = 1; *y = x;", "'double'"));
    EXPECT_TRUE(is_refused("#define WIDE long long\n", "WIDE x = 1; *y = x;", "'long'"));
    EXPECT_TRUE(is_refused("", "goto end; end: *y = 1;", "'goto'"));
    EXPECT_TRUE(is_refused("int f(int n) { return n ? f(n - 1) : 0; }", "*y = f(3);", "recursive"));
    EXPECT_TRUE(
        is_refused("int g(int); int f(int n) { return g(n); } int g(int n) { return f(n); }",
                   "*y = f(3);", "recursive"));
    EXPECT_TRUE(is_refused("", "float x = 1; const float* p = &x; *y = *p;", "address space"));
    EXPECT_TRUE(is_refused("float f(float& x) { return x; }", "", "address space"));
    EXPECT_TRUE(is_refused("", "threadgroup float* p = y; *p = 1;", "cannot initialize"));
    EXPECT_TRUE(is_refused("", "*y = 1;", "the last is 30", 31));
    EXPECT_TRUE(is_refused("", "threadgroup float held[8193]; *y = held[1];", "32768"));
}

/// Metal's own calls, for a kernel that sets a word to `word * 10 + digit`.
class Calls {
public:
    Calls() {
        const Owned options = make(mtl().MTLCompileOptions);
        const Owned library(mtl().new_library_from_source(gpu, to_string_object(R"(
            struct Work { device uint* word; uint digit; };
            kernel void append(constant Work& work [[buffer(0)]], threadgroup uint* unused [[threadgroup(0)]]) {
                *work.word = *work.word * 10 + work.digit;
            })"),
                                                          options.get(), nullptr));
        const Owned function(mtl().new_function(library.get(), to_string_object("append")));
        const Owned descriptor = make(mtl().MTLComputePipelineDescriptor);
        mtl().set_function(descriptor.get(), function.get());
        pipeline_.reset(mtl().new_pipeline(gpu, descriptor.get(), 0, nullptr, nullptr));
    }

    /// A command buffer, on a queue of its own.
    Id begin() const { return mtl().command_buffer(Owned(mtl().new_queue(gpu)).get()); }

    Id encoder(Id commands, bool is_resident = true) const {
        const Id fresh = mtl().compute_encoder(commands, concurrent);
        if (is_resident) {
            mtl().use_resource(fresh, buffer.get(), read_usage | write_usage);
        }
        return fresh;
    }

    void append(Id to, UInt digit, UInt tile_memory = 32 << 10) const {
        const std::array work{mtl().gpu_address(buffer.get()), digit};
        mtl().set_pipeline(to, pipeline_.get());
        mtl().set_bytes(to, work.data(), sizeof(work), 0);
        mtl().set_tile_memory(to, tile_memory, 0);
        mtl().dispatch(to, {1, 1, 1}, {1, 1, 1});
    }

    unsigned word() const { return *static_cast<unsigned*>(mtl().contents(buffer.get())); }

    unsigned finish(Id commands, Id open) const {
        mtl().end_encoding(open);
        mtl().commit(commands);
        mtl().wait_until_completed(commands);
        return word();
    }

    AutoreleasePool pool;
    Id gpu = static_cast<Id>(Device::current().native().device);
    Owned buffer{mtl().new_buffer(gpu, 4, shared_storage)};

private:
    Owned pipeline_;
};

unsigned append_once(bool is_resident, UInt tile_memory, UInt spare_index) {
    const Calls calls;
    const Id commands = calls.begin();
    const Id encoder = calls.encoder(commands, is_resident);
    mtl().set_bytes(encoder, &spare_index, sizeof(spare_index), spare_index);
    calls.append(encoder, 7, tile_memory);
    return calls.finish(commands, encoder);
}

TEST_F(PlantedMistake, InADispatch) {
    EXPECT_EQ(append_once(true, 32 << 10, 30), 7);
    EXPECT_DEATH(append_once(false, 32 << 10, 30), "not resident");
    EXPECT_DEATH(append_once(true, (32 << 10) + 16, 30), "over 32 KiB");
    EXPECT_DEATH(append_once(true, 32 << 10, 31), "past the last binding");
}

TEST_F(PlantedMistake, InTheReleases) {
    const auto gpu = static_cast<Id>(device.native().device);
    const auto fence_with = [&](int releases) {
        const Id fence = mtl().new_fence(gpu);
        for (int i = 0; i < releases; ++i) {
            mtl().objc_release(fence);
        }
    };
    EXPECT_EQ(growth("objects", [&] { fence_with(1); }), 0);
    EXPECT_EQ(growth("objects", [&] { fence_with(0); }), 1);
    EXPECT_DEATH(fence_with(2), "after its last release");
    EXPECT_DEATH(mtl().name(gpu), "no autorelease pool");
}

TEST_F(PlantedMistake, OfAMissingBarrier) {
    for (const bool has_barrier : {true, false}) {
        const Calls calls;
        const Id commands = calls.begin();
        const Id encoder = calls.encoder(commands);
        calls.append(encoder, 1);
        if (has_barrier) {
            mtl().memory_barrier(encoder, buffer_scope);
        }
        calls.append(encoder, 2);
        EXPECT_EQ(calls.finish(commands, encoder), has_barrier ? 12 : 21);
    }
}

TEST_F(PlantedMistake, OfAMissingWait) {
    for (const bool has_wait : {true, false}) {
        const Calls calls;
        const Owned event(mtl().new_shared_event(calls.gpu));
        const Id first = calls.begin();
        const Id earlier = calls.encoder(first);
        calls.append(earlier, 1);
        mtl().end_encoding(earlier);
        mtl().encode_signal(first, event.get(), 1);
        mtl().commit(first);
        EXPECT_EQ(calls.word(), 0) << "the host has not waited";

        const Id second = calls.begin();
        if (has_wait) {
            mtl().encode_wait(second, event.get(), 1);
        }
        const Id later = calls.encoder(second);
        calls.append(later, 2);
        EXPECT_EQ(calls.finish(second, later), has_wait ? 12 : 2);
        mtl().wait_until_completed(first);
    }
}

}  // namespace
}  // namespace weft::test
