#include "assembler/schedule/schedule.h"

#include "assembler/schedule/dependences.h"
#include "ir/edit.h"
#include "support/bits.h"
#include "support/dim3.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace heddle::assembler {
namespace {

using Order = std::vector<uint32_t>;

/// Each of `roots` in turn, after whatever it needs. If `isEager`, an instruction that frees as
/// many registers as it takes goes as soon as it can.
Order orderOnDemand(Dependences& graph, const Order& roots, bool isEager) {
  graph.restart();
  Order order;
  const auto issue = [&](uint32_t first) {
    size_t next = order.size();
    graph.issue(order.emplace_back(first));
    for (; isEager && next < order.size(); ++next) {
      for (const uint32_t node : graph.after[order[next]]) {
        if (!graph.isReady(node)) continue;
        const Pressure growth = graph.growth(node);
        if (growth[0] <= 0 && growth[0] + growth[1] <= 0) graph.issue(order.emplace_back(node));
      }
    }
  };
  for (const uint32_t root : roots) {
    ir::depthFirst(
        root, [&](uint32_t node) -> auto& { return graph.before[node]; },
        [&](uint32_t node, uint32_t) { return !graph.isIssued(node); },
        [&](uint32_t node) {
          if (!graph.isIssued(node)) issue(node);
        });
  }
  return order;
}

Order allNodes(const Dependences& graph) {
  Order nodes(graph.instructions.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  return nodes;
}

/// The pressure after each instruction of `order`.
std::vector<Pressure> profileOf(Dependences& graph, const Order& order) {
  graph.restart();
  std::vector<Pressure> profile;
  for (const uint32_t node : order) {
    graph.issue(node);
    profile.push_back(graph.pressure());
  }
  return profile;
}

Pressure highest(Pressure a, Pressure b) { return {std::max(a[0], b[0]), std::max(a[1], b[1])}; }

Order frugalOrder(Dependences& graph, const arch::Chip& chip) {
  const auto cost = [&](const Order& order) {
    Pressure peak{};
    for (const Pressure& pressure : profileOf(graph, order)) peak = highest(peak, pressure);
    return peak[0] + std::max(0, peak[1] - static_cast<int>(chip.registers.predicates));
  };
  const Order all = allNodes(graph);
  // Reads, which a compiler puts early, may wait until they are needed; or else everything may.
  Order users = all, ends = all;
  std::erase_if(users, [&](uint32_t node) {
    const ir::Instruction& instruction = graph.instructions[node];
    return !graph.after[node].empty() &&
           (instruction.sources.empty() || info(instruction.op).traits == ir::Traits::Reads);
  });
  std::erase_if(ends, [&](uint32_t node) { return !graph.after[node].empty(); });
  Order best = orderOnDemand(graph, all, false);
  int least = cost(best);
  for (const Order* roots : std::initializer_list<const Order*>{&all, &users, &ends}) {
    Order other = orderOnDemand(graph, *roots, true);
    if (const int otherCost = cost(other); otherCost < least) {
      least = otherCost;
      best = std::move(other);
    }
  }
  return best;
}

/// The clocks for which one warp's instruction keeps a scheduler's share of its unit.
uint64_t intervalOf(const arch::OpTiming& timing, const arch::Chip& chip) {
  return ceilDiv(uint64_t{warpSize} * chip.sm.schedulers, timing.throughput);
}

/// List scheduling over a window of the existing order. An instruction may overtake others only
/// if the pressure at each of them stays in the budget, so the result never needs more registers.
class ListScheduler {
public:
  ListScheduler(const Body& body, Dependences& graph, uint32_t budget)
      : body_(body), graph_(graph),
        budget_{static_cast<int>(budget), static_cast<int>(body.chip.registers.predicates)},
        heights_(graph.instructions.size()), readyAt_(graph.instructions.size()) {}

  Order run() {
    constexpr size_t windowSize = 128;
    const Order base = orderOnDemand(graph_, allNodes(graph_), false);
    const std::vector<Pressure> profile = profileOf(graph_, base);
    for (auto node = base.rbegin(); node != base.rend(); ++node) {
      uint32_t& height = heights_[*node] = timingOf(*node).latency;
      for (const uint32_t later : graph_.after[*node])
        height = std::max(height, heights_[later] + graph_.latency(*node, later));
    }
    graph_.restart();
    Order order;
    for (size_t next = 0; order.size() < base.size();) {
      for (; next < base.size() && window_.size() < windowSize; ++next)
        window_.push_back({base[next], profile[next]});
      order.push_back(issue(choose()));
    }
    return order;
  }

private:
  struct Waiting {
    uint32_t node;
    Pressure pressure; ///< At most this after it, if the rest issue in order.
  };

  const Form& formOf(uint32_t node) const { return body_.formOf(graph_.instructions[node]); }
  const arch::OpTiming& timingOf(uint32_t node) const {
    return body_.chip.timing(formOf(node).opClass);
  }
  uint64_t startOf(uint32_t node) const {
    return std::max({now_, readyAt_[node], unitFreeAt_[static_cast<size_t>(timingOf(node).unit)]});
  }

  size_t choose() const {
    const auto rank = [&](uint32_t node) { return std::pair(startOf(node), ~heights_[node]); };
    size_t best = 0;
    auto bestRank = rank(window_[0].node);
    Pressure peak = graph_.pressure();
    for (size_t i = 1; i < window_.size(); ++i) {
      peak = highest(peak, window_[i - 1].pressure);
      const uint32_t node = window_[i].node;
      if (!graph_.isReady(node) || rank(node) >= bestRank) continue;
      const Pressure growth = graph_.growth(node);
      const auto fits = [&](size_t file) {
        return growth[file] <= 0 || peak[file] + growth[file] <= budget_[file];
      };
      if (!fits(0) || !fits(1)) continue;
      best = i;
      bestRank = rank(node);
    }
    return best;
  }

  uint32_t issue(size_t position) {
    const uint32_t node = window_[position].node;
    const Pressure growth = graph_.growth(node);
    for (Waiting& overtaken : std::span(window_).first(position))
      overtaken.pressure = {overtaken.pressure[0] + growth[0], overtaken.pressure[1] + growth[1]};
    window_.erase(window_.begin() + static_cast<ptrdiff_t>(position));
    graph_.issue(node);

    const uint64_t start = startOf(node);
    for (const uint32_t later : graph_.after[node])
      readyAt_[later] = std::max(readyAt_[later], start + graph_.latency(node, later));
    if (!pairsOnOneUnit(timingOf(node), body_.chip))
      unitFreeAt_[static_cast<size_t>(timingOf(node).unit)] =
          start + formOf(node).issues * intervalOf(timingOf(node), body_.chip);
    issuedNow_ = start == now_ ? issuedNow_ + 1 : 1;
    now_ = start;
    if (issuedNow_ == body_.chip.sm.issueWidth) {
      ++now_;
      issuedNow_ = 0;
    }
    return node;
  }

  const Body& body_;
  Dependences& graph_;
  const Pressure budget_;
  std::vector<uint32_t> heights_; ///< The longest path of latencies to the block's end.
  std::vector<uint64_t> readyAt_;
  std::vector<Waiting> window_;
  std::array<uint64_t, arch::unitCount> unitFreeAt_{};
  uint64_t now_ = 0;
  uint32_t issuedNow_ = 0;
};

template <class Choose>
void reorderBlocks(Body& body, Choose choose) {
  const ir::Liveness liveness(body.function);
  for (ir::BlockId id = 0; id < body.function.blocks.size(); ++id) {
    ir::Block& block = body.function.blocks[id];
    const std::span code = std::span(block.instructions).subspan(phisOf(block).size());
    if (code.size() <= 2) continue;
    Dependences graph(body, id, liveness);
    std::vector<ir::Instruction> ordered;
    ordered.reserve(code.size());
    for (const uint32_t node : choose(graph)) ordered.push_back(std::move(code[node]));
    std::ranges::move(ordered, code.begin());
  }
}

} // namespace

bool pairsOnOneUnit(const arch::OpTiming& timing, const arch::Chip& chip) {
  return chip.sm.issueWidth > 1 &&
         timing.throughput * intervalOf(timing, chip) > warpSize * chip.sm.schedulers;
}

void orderForPressure(Body& body) {
  reorderBlocks(body, [&](Dependences& graph) { return frugalOrder(graph, body.chip); });
}

void orderForLatency(Body& body, uint32_t budget) {
  reorderBlocks(body, [&](Dependences& graph) { return ListScheduler(body, graph, budget).run(); });
}

} // namespace heddle::assembler
