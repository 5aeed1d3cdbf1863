// Fails each call of the back end in turn.
#include <weft/flow.hpp>
#include <weft/stream.hpp>

#include "runtime/device_list.hpp"
#include "runtime/kernels.hpp"
#include "runtime/support.hpp"

namespace weft::test {
namespace {

using namespace detail;

/// The call that brings it to 0 fails.
long countdown = 0;

bool due() { return --countdown == 0; }

void fail_if_due() {
    if (due()) {
        throw DeviceError("an injected failure");
    }
}

struct FlakyQueue final : Queue {
    void execute(const Command& command) override {
        fail_if_due();
        real->execute(command);
    }
    std::unique_ptr<Event> record(bool timed) override {
        fail_if_due();
        return real->record(timed);
    }
    void wait(const Event& event) override {
        fail_if_due();
        real->wait(event);
    }
    void barrier() override { real->barrier(); }
    void flush() override { real->flush(); }
    void* native() const override { return real->native(); }

    std::unique_ptr<Queue> real;
};

struct FlakyGraph final : Graph {
    void run(Queue& queue) override {
        fail_if_due();
        real->run(*static_cast<FlakyQueue&>(queue).real);
    }
    void update(std::size_t node, const Dispatch& dispatch) override {
        fail_if_due();
        real->update(node, dispatch);
    }

    std::unique_ptr<Graph> real;
};

class FlakyBackend final : public Backend {
public:
    explicit FlakyBackend(std::unique_ptr<Backend> real) : real_(std::move(real)) {
        traits_ = real_->traits();
    }

    std::unique_ptr<Memory> allocate(std::size_t bytes, Placement placement) override {
        return due() ? nullptr : real_->allocate(bytes, placement);
    }
    std::unique_ptr<Queue> open_queue(void* native) override {
        fail_if_due();
        auto queue = std::make_unique<FlakyQueue>();
        queue->real = real_->open_queue(native);
        return queue;
    }
    std::unique_ptr<Graph> link(std::span<const GraphNode> nodes) override {
        fail_if_due();
        auto graph = std::make_unique<FlakyGraph>();
        graph->real = real_->link(nodes);
        return graph;
    }
    Executable build(const KernelSite& site, const ir::Kernel& kernel,
                     const ir::Specialization& facts) override {
        fail_if_due();
        return real_->build(site, kernel, facts);
    }
    std::unique_ptr<Memory> wrap(const NativeBuffer& native, std::size_t bytes) override {
        return real_->wrap(native, bytes);
    }
    std::shared_ptr<Module> compile(const Source& source) override {
        return real_->compile(source);
    }
    std::shared_ptr<Module> load(std::string_view binary, bool raw) override {
        return real_->load(binary, raw);
    }

private:
    std::unique_ptr<Backend> real_;
};

Word compute(const Vec<Word>& x) {
    Vec<Word> y(8, x.device());
    y.push_back(0);
    Stream(x.device()).run([&] { launch_guarded(8, x, y, 100); });
    Param<Word> salt(0);
    const Flow flow = record([&] { launch_mix(8, x, y, salt); });
    salt.set(1);
    flow.run();
    return y.get(7);
}

TEST(Failures, AreTypedLeakNothingAndSpareEarlierData) {
    Adapter adapter = Device::current().state().adapter;
    adapter.open = [open = adapter.open] { return std::make_unique<FlakyBackend>(open()); };
    const Device device = enrol({{adapter}}).devices.at(0);
    const Vec x(iota<Word>(8), device);
    const std::size_t active = device.memory().active;
    int failures = 0;
    bool injected = true;
    for (long call = 1; injected; ++call) {
        SCOPED_TRACE(testing::Message() << "call " << call);
        device.clear_cache();
        countdown = call;
        try {
            EXPECT_EQ(compute(x), mixed(7, 7, 1));
        } catch (const Error&) {
            ++failures;
        }
        injected = std::exchange(countdown, 0) <= 0;
        ASSERT_EQ(x.to_vector(), iota<Word>(8));
        device.wait();
        ASSERT_EQ(device.memory().active, active);
    }
    EXPECT_GE(failures, 4);
}

}  // namespace
}  // namespace weft::test
