// Commands run as late as Metal allows: when the host waits for them, or keeps asking after them.
// Those that nothing orders run last first. So a missing wait, fence or barrier gives a wrong
// result.
#pragma once

#include <functional>
#include <memory>

#include "resources.hpp"

namespace stand_in {

/// An encoder's work, or a command buffer's signal or wait.
struct Step {
    /// Barriers part the stages.
    std::vector<std::vector<std::function<void()>>> stages{1};
    std::map<Buffer*, Ref<Buffer>> resident;
    std::set<Buffer*> written;
    std::vector<std::shared_ptr<Step>> needs;
    bool is_committed = false;
    bool is_done = false;
    double start = 0;
    double end = 0;

    void use(Object* buffer, bool is_written);
};

/// Adds an encoder's work to a command buffer that has none open.
void add_pass(Object* command_buffer, std::shared_ptr<Step> pass);

Object* new_queue();
Object* new_event();
Object* new_fence();
/// `on_end` is called at `endEncoding`.
Object* new_encoder(std::shared_ptr<Step> pass, bool is_concurrent, std::function<void()> on_end);

}  // namespace stand_in
