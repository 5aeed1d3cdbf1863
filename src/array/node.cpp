#include "array/node.hpp"

#include <algorithm>
#include <atomic>
#include <unordered_set>

#include "array/engine.hpp"
#include "array/factors.hpp"
#include "array/layout.hpp"
#include "runtime/deferred.hpp"
#include "runtime/errors.hpp"
#include "runtime/operation.hpp"

namespace weft::detail {
namespace {

/// Never destroyed, since an array may be a global that outlives `main`.
constinit std::atomic<Agenda*> newest_agenda = nullptr;

Agenda* find_agenda(Device device) {
    Agenda* agenda = newest_agenda;
    while (agenda != nullptr && agenda->device != device) {
        agenda = agenda->next;
    }
    return agenda;
}

}  // namespace

Agenda& Agenda::of(Device device) {
    if (Agenda* const agenda = find_agenda(device)) {
        return *agenda;
    }
    static constinit std::mutex adding;
    const std::scoped_lock lock(adding);
    if (find_agenda(device) == nullptr) {
        newest_agenda = new Agenda{device, newest_agenda};
    }
    return *find_agenda(device);
}

Node::Node(Buffer memory, DType elements, bool may_write)
    : agenda(Agenda::of(device_of(memory.range()))),
      dtype(elements),
      writable(may_write),
      memory_(std::move(memory)) {}

Node::Node(Agenda& owner, DType result, const Shape& shape, Verb verb)
    : agenda(owner), dtype(result), shape_(shape), verb_(verb), recording_(Recorder::current()) {}

Node::~Node() {
    // Only a node that was deferred is known to the agenda, where another thread may be at work.
    if (made_at_ != 0) {
        const std::scoped_lock lock(agenda.mutex);
        unlink();
    }
}

std::shared_ptr<Node> Node::defer(const char* operation, Agenda& agenda, Verb verb, DType dtype,
                                  const Shape& shape, std::vector<Edge> edges,
                                  std::shared_ptr<const Factors> factors) {
    const std::scoped_lock lock(agenda.mutex);
    auto node = std::make_shared<Node>(agenda, dtype, shape, verb);
    node->made_at_ = ++agenda.clock;
    node->in_agenda_ = agenda.pending.insert(agenda.pending.end(), node.get());
    for (const Edge& edge : edges) {
        if (edge.node != nullptr) {
            edge.node->prepare_for_reader(operation);
        }
    }
    node->edges_ = std::move(edges);
    node->factors_ = std::move(factors);
    bool exposed = false;
    for (Edge& edge : node->edges_) {
        if (edge.node == nullptr) {
            continue;
        }
        std::list<Node*>& readers = edge.node->readers();
        edge.among_readers = readers.insert(readers.end(), node.get());
        if (edge.node->memory_) {
            Storage& storage = *edge.node->memory_->range().storage;
            storage.has_readers = true;
            exposed |= storage.exposed;
        }
    }
    node->limit_size();
    if (exposed) {
        node->evaluate();
    }
    return node;
}

const Buffer& Node::memory() {
    if (made_at_ != 0) {
        const std::scoped_lock lock(agenda.mutex);
        evaluate();
    }
    return *memory_;
}

Formula Node::flatten(const char* operation, const Layout& layout, Purpose purpose) {
    prepare_for_reader(operation);
    if (fused_at_ != 0) {
        evaluate();
    }
    return flatten_own(layout, purpose);
}

std::list<Node*>& Node::readers() { return memory_ ? memory_->range().storage->readers : readers_; }

void Node::prepare_for_reader(const char* operation) {
    if (recording_ != Recorder::current()) {
        evaluate();
    }
    if (memory_) {
        check_fresh(operation, memory_->range());
    }
}

void Node::evaluate() {
    if (memory_) {
        return;
    }
    if (recording_ != nullptr && recording_ != Recorder::current()) {
        fail<InvalidArgument>(
            "record: an array that a recording made is used outside it, before "
            "the recording has ended");
    }
    std::optional<Recorder::Pause> pause;
    if (recording_ == nullptr) {
        pause.emplace();
    }
    Region result{Buffer(agenda.device, shape_.elements() * size_of(dtype)), dtype,
                  row_major(shape_)};
    if (factors_ != nullptr) {
        try_multiply_into(*factors_, result);
    } else {
        run_elementwise(flatten_own(result.layout, Purpose::evaluating), result);
    }
    adopt(std::move(*result.buffer));
}

void Node::adopt(Buffer elements) {
    if (memory_) {
        return;
    }
    Storage& storage = *elements.range().storage;
    storage.readers.splice(storage.readers.end(), readers_);
    storage.has_readers = !storage.readers.empty();
    memory_ = std::move(elements);
    unlink();
}

void Node::unlink() {
    for (const Edge& edge : edges_) {
        if (edge.node == nullptr) {
            continue;
        }
        std::list<Node*>& readers = edge.node->readers();
        readers.erase(edge.among_readers);
        if (edge.node->memory_ && readers.empty()) {
            edge.node->memory_->range().storage->has_readers = false;
        }
    }
    if (in_agenda_) {
        agenda.pending.erase(*in_agenda_);
        in_agenda_.reset();
    }
    size_ = {};
    factors_.reset();
    std::exchange(edges_, {}).clear();
}

// Keeping every pending node within one kernel also bounds the depth of all recursion over them,
// and the memory that they hold on to.
void Node::limit_size() {
    const auto size_of_operand = [](const Edge& edge) {
        return edge.node != nullptr ? edge.node->size_ : Size{1, 0};
    };
    size_ = {1, edges_.empty() ? 1U : 0U};
    for (const Edge& edge : edges_) {
        size_.steps += size_of_operand(edge).steps;
        size_.inputs += size_of_operand(edge).inputs;
    }
    while (!size_.fits()) {
        std::vector<const Edge*> seen;
        count_once(size_ = {1, 0}, seen);
        if (!size_.fits()) {
            const auto steps = [&](const Edge& edge) { return size_of_operand(edge).steps; };
            std::ranges::max_element(edges_, {}, steps)->node->evaluate();
        }
    }
}

void Node::count_once(Size& size, std::vector<const Edge*>& seen) const {
    size.inputs += edges_.empty() ? 1 : 0;
    for (const Edge& edge : edges_) {
        const auto same = [&](const Edge* other) {
            return other->node == edge.node && other->layout == edge.layout;
        };
        if (edge.node == nullptr) {
            ++size.steps;
        } else if (std::ranges::none_of(seen, same)) {
            seen.push_back(&edge);
            ++size.steps;
            edge.node->count_once(size, seen);
        }
    }
}

/// Pending nodes that must be evaluated now. It takes those that an `Array` refers to; the others
/// are fused into them.
class Backlog {
public:
    explicit Backlog(Agenda& agenda) : lock_(agenda.mutex) {}

    /// Whether that deals with `node`, so that its readers can stay pending.
    bool offer(Node& node) {
        if (node.recording_ != Recorder::current() || !offered_.insert(&node).second) {
            return true;
        }
        // It is null if another thread is waiting to destroy it.
        std::shared_ptr<Node> held = node.weak_from_this().lock();
        const bool referred_to = held.use_count() > std::ssize(node.readers_) + 1;
        if (held != nullptr) {
            (referred_to ? taken_ : passed_over_).push_back(std::move(held));
        }
        return referred_to;
    }

    void offer_with_readers(Node& node) {
        if (!offer(node)) {
            for (Node* const reader : node.readers_) {
                offer_with_readers(*reader);
            }
        }
    }

    void evaluate() {
        std::ranges::sort(taken_, {}, [](const auto& node) { return node->made_at_; });
        for (const std::shared_ptr<Node>& node : taken_) {
            node->evaluate();
        }
    }

    static void evaluate_all() {
        for (Agenda* agenda = newest_agenda; agenda != nullptr; agenda = agenda->next) {
            Backlog backlog(*agenda);
            for (Node* const node : agenda->pending) {
                backlog.offer(*node);
            }
            backlog.evaluate();
        }
    }

    static void disown(const Recorder* recording) {
        for (Agenda* agenda = newest_agenda; agenda != nullptr; agenda = agenda->next) {
            const std::scoped_lock lock(agenda->mutex);
            for (Node* const node : agenda->pending) {
                node->recording_ = node->recording_ == recording ? nullptr : node->recording_;
            }
        }
    }

private:
    std::scoped_lock<std::recursive_mutex> lock_;
    std::unordered_set<const Node*> offered_;
    std::vector<std::shared_ptr<Node>> taken_;
    /// Held so that none is destroyed while its list is being walked.
    std::vector<std::shared_ptr<Node>> passed_over_;
};

void evaluate_readers(Storage& storage) {
    Backlog backlog(Agenda::of(Device(storage.device)));
    for (Node* const reader : storage.readers) {
        backlog.offer_with_readers(*reader);
    }
    backlog.evaluate();
}

void record_with_expressions(FunctionRef<void()> body) {
    {
        const Recorder::Pause pause;
        Backlog::evaluate_all();
    }
    try {
        body();
        Backlog::evaluate_all();
    } catch (...) {
        Backlog::disown(Recorder::current());
        throw;
    }
}

}  // namespace weft::detail
