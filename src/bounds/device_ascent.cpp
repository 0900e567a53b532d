#include "bounds/device_ascent.hpp"

#include <algorithm>
#include <cassert>
#include <ranges>
#include <utility>

#include "base/parameters.hpp"

namespace provenn {
namespace {

using device::Index;

// Lists that lie one after another in an area of a queue, each at a multiple of 16 bytes.
class Lists {
 public:
  template <typename... Items>
  Lists(device::Queue& queue, device::Queue::Area area, const std::vector<Items>&... lists)
      : next_(queue.reserve(area, (bytes_of(lists) + ...))) {}

  template <typename Item>
  Item* place(const std::vector<Item>& list) {
    return reinterpret_cast<Item*>(std::exchange(next_, next_ + bytes_of(list)));
  }

 private:
  template <typename Item>
  static std::size_t bytes_of(const std::vector<Item>& list) {
    return (list.size() * sizeof(Item) + 15) / 16 * 16;
  }

  std::byte* next_;
};

class DeviceAscent final : public Ascent {
 public:
  DeviceAscent(const RelaxedNetwork& network, std::shared_ptr<const DeviceNetwork> uploaded,
               device::Gpu& gpu, std::size_t threads)
      : network_(network),
        uploaded_(std::move(uploaded)),
        queue_(gpu.borrow_queue()),
        capacity_(gpu.lanes_for(uploaded_->rows, network.pass_work, threads)),
        state_(uploaded_->state) {
    queue_->table(uploaded_->rows, capacity_);
  }

  std::size_t capacity() const override { return capacity_; }

  double run(std::span<const Lane> lanes, const Schedule& schedule, Context& context) override {
    assert(!lanes.empty() && lanes.size() <= capacity_ && schedule.steps > 0);
    table_ = queue_->table(uploaded_->rows, lanes.size());
    table_.is_rough = context.parameters().gpu_rough_products != 0;
    send(lanes);
    for (std::size_t done = 0;; ++done) {
      context.check();
      substitute_units();
      estimate_all(done == 0);
      if (done == schedule.steps) break;
      run_forward(AscentStep::after(done, schedule.steps, schedule.rate), done == 0,
                  schedule.wanted == Wanted::branches);
    }
    // The check takes μ as it is, so there the rounding of λ would cost the bound.
    if (schedule.wanted != Wanted::estimates) {
      launch(device::RestoreBest{state_});
      const bool was_rough = std::exchange(table_.is_rough, false);
      substitute_units();
      table_.is_rough = was_rough;
      estimate_all(true);
    }
    receive(lanes.size(), schedule.wanted);
    context.count("gpu_subproblems", lanes.size());
    return network_.pass_work * static_cast<double>(table_.lanes * (schedule.steps + 1)) /
           context.parameters().gpu_advantage;
  }

  float estimate(std::size_t lane) const override { return reports_[lane * width_]; }
  float pi(std::size_t lane, std::size_t atom) const override {
    return reports_[lane * width_ + 1 + atom];
  }
  float beta(std::size_t lane, std::size_t split) const override {
    return pi(lane, state_.atoms + split);
  }
  void read_alphas(std::size_t lane, std::span<std::uint8_t> alphas) const override {
    std::copy_n(&last_alphas_[lane * state_.units], state_.units, alphas.begin());
  }
  RelaxedNetwork::Multipliers multipliers(std::size_t lane) const override {
    return {&multipliers_[lane * state_.units], state_.units, 1};
  }
  float input_coefficient(Variable input) const override { return corner_[input]; }

  // A split outside a unit's bounds would be unsound, so the device's word is not taken for them.
  double choose_candidates(std::size_t lane, std::span<const Interval> bounds, std::size_t count,
                           std::vector<SplitCandidate>& candidates) override {
    candidates.clear();
    for (const SplitCandidate& candidate : costliest_[lane].candidates) {
      if (candidates.size() < count && candidate.unit < state_.units &&
          range_within(network_.units[candidate.unit], bounds[candidate.unit]).can_split())
        candidates.push_back(candidate);
    }
    return costliest_[lane].total;
  }

 private:
  void launch(const device::Kernel& kernel) { queue_->run(kernel, table_); }

  // The trials of one branch follow each other, and what they share is sent once.
  void pack(const Lane& lane, const Lane* before) {
    const auto is_new = [&](auto member) {
      return before == nullptr || (lane.*member).data() != (before->*member).data() ||
             (lane.*member).size() != (before->*member).size();
    };
    device::LaneStart start = before == nullptr ? device::LaneStart{} : starts_.back();
    if (is_new(&Lane::alphas)) {
      start.alphas_at = lane.alphas.empty() ? device::none : static_cast<Index>(alphas_.size());
      alphas_.insert(alphas_.end(), lane.alphas.begin(), lane.alphas.end());
    }
    if (is_new(&Lane::pis)) {
      start.pis_at = pis_.size();
      pis_.insert(pis_.end(), lane.pis.begin(), lane.pis.end());
    }
    if (is_new(&Lane::splits)) {
      start.splits_at = splits_.size();
      start.splits = lane.splits.size();
      for (const Split& split : lane.splits) splits_.push_back({split.constraint, split.lines});
    }
    start.trial_at = lane.trial == nullptr ? device::none : static_cast<Index>(splits_.size());
    if (lane.trial != nullptr) splits_.push_back({lane.trial->constraint, lane.trial->lines});
    start.unit = lane.unit;
    start.sign = lane.sign;
    starts_.push_back(start);
    width_ = std::max(width_, 1 + state_.atoms + start.all_splits());
  }

  void send(std::span<const Lane> lanes) {
    starts_.clear();
    alphas_.clear();
    pis_.clear();
    splits_.clear();
    width_ = 0;
    for (const Lane& lane : lanes) pack(lane, starts_.empty() ? nullptr : &lane - 1);
    starts_.resize(table_.lanes, device::LaneStart(starts_.back()));

    Lists inbox(*queue_, device::Queue::Area::inbox, starts_, alphas_, pis_, splits_);
    const auto sent = [&](const auto& list) {
      auto* copy = inbox.place(list);
      queue_->upload(copy, std::span(list));
      return copy;
    };
    state_.starts = sent(starts_);
    state_.first_alphas = sent(alphas_);
    state_.first_pis = sent(pis_);
    state_.splits = sent(splits_);
    launch(device::LoadSlopes{state_});
    launch(device::LoadConstraints{state_});
  }

  void substitute_units() {
    Index chunks = 0;
    for (const DeviceNetwork::Stage& stage : std::views::reverse(uploaded_->stages)) {
      queue_->run(stage.backward, table_);
      launch(device::SubstituteUnits{state_, stage.first, stage.end, chunks});
      chunks += device::parts_of(stage.end - stage.first, device::chunk);
    }
  }

  void estimate_all(bool is_first) {
    queue_->run(uploaded_->to_inputs, table_);
    launch(device::TakeWorstCorner{state_.radii, state_.inputs, state_.coefficients, state_.values,
                                   state_.sums + state_.unit_chunks});
    launch(device::Estimate{state_, is_first});
  }

  void run_forward(const AscentStep& step, bool is_first, bool keeps_means) {
    for (const DeviceNetwork::Stage& stage : uploaded_->stages) {
      queue_->run(stage.forward, table_);
      launch(device::RunUnits{state_, stage.first, stage.end, step, is_first, keeps_means});
    }
    if (state_.atoms == 0) return;
    queue_->run(uploaded_->to_atoms, table_);
    launch(device::MoveAtoms{state_, step, is_first});
  }

  // The lists only grow, since filling them with zeros would cost as much as the transfer.
  void receive(std::size_t used, Wanted wanted) {
    const auto grow = [](auto& list, std::size_t size) {
      list.resize(std::max(list.size(), size));
    };
    const std::size_t lanes = table_.lanes;
    grow(reports_, lanes * width_);
    grow(multipliers_, wanted == Wanted::estimates ? 0 : lanes * state_.units);
    grow(last_alphas_, multipliers_.size());
    grow(costliest_, lanes);
    grow(corner_, state_.inputs);
    Lists outbox(*queue_, device::Queue::Area::outbox, reports_, multipliers_, last_alphas_,
                 costliest_, corner_);
    const device::ReportMultipliers reports{state_, width_, outbox.place(reports_)};
    const device::ReportUnits units{state_, outbox.place(multipliers_), outbox.place(last_alphas_)};
    const device::ReportCostliest costliest{state_, outbox.place(costliest_)};
    const device::ReportCorner corner{state_, outbox.place(corner_)};

    launch(reports);
    if (wanted != Wanted::estimates) launch(units);
    if (wanted == Wanted::branches) {
      launch(device::MeasureCosts{state_});
      launch(costliest);
      launch(corner);
    }
    queue_->wait();
    queue_->download(std::span(reports_).first(used * width_), reports.report);
    if (wanted == Wanted::estimates) return;
    queue_->download(std::span(multipliers_).first(used * state_.units), units.all_multipliers);
    queue_->download(std::span(last_alphas_).first(used * state_.units), units.all_alphas);
    if (wanted == Wanted::proposals) return;
    queue_->download(std::span(costliest_).first(used), costliest.report);
    queue_->download(std::span(corner_), corner.report);
  }

  const RelaxedNetwork& network_;
  std::shared_ptr<const DeviceNetwork> uploaded_;
  std::shared_ptr<device::Queue> queue_;
  std::size_t capacity_;
  device::AscentState state_;
  device::Table table_;

  // What is sent.
  std::vector<device::LaneStart> starts_;
  std::vector<std::uint8_t> alphas_;
  std::vector<float> pis_;
  std::vector<device::LaneSplit> splits_;

  // What comes back.
  Index width_ = 0;  // Of one lane's report.
  std::vector<float> reports_;
  std::vector<float> multipliers_;
  std::vector<std::uint8_t> last_alphas_;
  std::vector<device::Costliest> costliest_;
  std::vector<float> corner_;
};

}  // namespace

std::unique_ptr<Ascent> device_ascent(const RelaxedNetwork& network,
                                      std::shared_ptr<const DeviceNetwork> uploaded,
                                      device::Gpu& gpu, std::size_t threads) {
  return std::make_unique<DeviceAscent>(network, std::move(uploaded), gpu, threads);
}

}  // namespace provenn
