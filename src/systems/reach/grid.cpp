#include "systems/reach/grid.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <unordered_map>
#include <utility>

#include "base/parameters.hpp"
#include "base/team.hpp"
#include "bounds/clip.hpp"
#include "model/evaluate.hpp"
#include "systems/domains/wrapping.hpp"

namespace provenn::systems {
namespace {

// Threads take this many cells or squares at a time.
constexpr std::size_t batch_size = 64;

// The slices of a batch of cells. A square is known by a hash of its place: two squares that shared
// one would share a tile, which is still sound.
struct Slices {
  struct Entry {
    std::uint64_t square = 0;
    std::size_t cell = 0;
    std::size_t first = 0;  // In `ranges`, where its symbols' ranges are, and then its box.
    bool is_whole = false;
  };
  std::vector<Entry> entries;
  std::vector<Interval> ranges;
};

// Cuts one cell at a time across each feature in turn. A cut is a constraint on the symbols, which
// clips their ranges, and through them the other features.
class Slicer {
 public:
  Slicer(const Features::Frame& frame, double pitch, double overhang, std::size_t most,
         Slices& slices)
      : frame_(frame), pitch_(pitch), overhang_(overhang), most_(most), slices_(slices) {}

  // False if there are too many slices.
  bool slice(std::size_t cell, const Zonotope& image) {
    cell_ = cell;
    image_ = &image;
    length_ = image.symbols + image.rows.size();
    stack_.assign(image.symbols, {-1, 1});
    for (const AffineForm& row : image.rows) stack_.push_back(row.range);
    if (std::ranges::any_of(stack_, &Interval::empty)) return true;
    stack_.resize(length_ * (image.rows.size() + 1));
    return cut(0, 0, 0);
  }

  std::size_t work() const { return work_; }

 private:
  std::span<Interval> level(std::size_t depth) {
    return std::span(stack_).subspan(depth * length_, length_);
  }

  bool cut(std::size_t feature, std::size_t depth, std::uint64_t square) {
    if (feature == image_->rows.size()) {
      slices_.entries.push_back({square, cell_, slices_.ranges.size(), depth == 0});
      slices_.ranges.insert(slices_.ranges.end(), level(depth).begin(), level(depth).end());
      return slices_.entries.size() <= most_;
    }
    // A cell is not cut for a sliver. Its first and last slices have no outer border, so the slices
    // cover it wherever the borders lie.
    const Interval range = level(depth)[image_->symbols + feature];
    const double origin = frame_.centre[feature] - pitch_ / 2;
    const auto square_at = [&](double place) { return std::floor((place - origin) / pitch_); };
    const double first = square_at(std::min(range.lower + overhang_ * pitch_, range.middle()));
    const double last = square_at(std::max(range.upper - overhang_ * pitch_, range.middle()));
    if (!(last - first < static_cast<double>(most_)) || std::abs(first) > 1e15) return false;
    const auto with = [&](double place) {
      const std::uint64_t mixed =
          (square + static_cast<std::uint64_t>(static_cast<std::int64_t>(place)) + 1) *
          0x9e3779b97f4a7c15;
      return mixed ^ (mixed >> 29);
    };
    if (first == last) return cut(feature + 1, depth, with(first));
    for (std::size_t i = 0; static_cast<double>(i) <= last - first; ++i) {
      const double place = first + static_cast<double>(i);
      std::ranges::copy(level(depth), level(depth + 1).begin());
      const Interval between{place == first ? -infinity : origin + place * pitch_,
                             place == last ? infinity : origin + (place + 1) * pitch_};
      if (confine(level(depth + 1), feature, between) && !cut(feature + 1, depth + 1, with(place)))
        return false;
    }
    return true;
  }

  // False if nothing is left.
  bool confine(std::span<Interval> ranges, std::size_t feature, Interval between) {
    const std::span<Interval> symbols = ranges.first(image_->symbols);
    const std::span<Interval> box = ranges.subspan(image_->symbols);
    const AffineForm& form = image_->rows[feature];
    work_ += (3 + box.size() + image_->facts.size()) * (150 + 15 * symbols.size());
    box[feature] = intersect(box[feature], between);
    const Interval allowed = between - form.offset();
    opposite_ = form.weights;
    opposite_ = negated(std::move(opposite_));
    if (!clip(symbols, form.weights, -allowed.upper) || !clip(symbols, opposite_, allowed.lower))
      return false;
    for (const AffineForm& fact : image_->facts) {
      if (!clip(symbols.first(fact.weights.size()), fact.weights, fact.offset().lower))
        return false;
    }
    for (std::size_t i = 0; i < box.size(); ++i) {
      box[i] = intersect(box[i], dot(image_->rows[i].weights, symbols) + image_->rows[i].offset());
    }
    return std::ranges::none_of(box, &Interval::empty);
  }

  const Features::Frame& frame_;
  double pitch_;
  double overhang_;
  std::size_t most_;
  Slices& slices_;
  std::size_t cell_ = 0;
  const Zonotope* image_ = nullptr;
  std::size_t length_ = 0;
  std::vector<Interval> stack_;  // The symbols' ranges and the box, after each cut so far.
  Vector opposite_;
  std::size_t work_ = 0;
};

struct Member {
  const Slices* batch;
  const Slices::Entry* entry;
};

Cell tile_of(std::span<const Member> members, Cells& cells, const std::vector<Zonotope>& images,
             const Basis& basis, double slant_share, std::size_t& work) {
  if (members.size() == 1 && members[0].entry->is_whole)
    return std::move(cells[members[0].entry->cell]);
  Cell tile{{cells[members[0].entry->cell].state.fixed}};
  std::vector<Slice> slices;
  std::vector<Interval> box(tile.state.fixed.size(), {infinity, -infinity});
  for (const auto& [batch, entry] : members) {
    const Zonotope& image = images[entry->cell];
    const auto ranges =
        std::span(batch->ranges).subspan(entry->first, image.symbols + image.rows.size());
    slices.push_back({&image, ranges.first(image.symbols), ranges.subspan(image.symbols)});
    const Cell& cell = cells[entry->cell];
    tile.sources |= cell.sources;
    for (std::size_t i = 0; i < box.size(); ++i)
      box[i] = hull(box[i], cell.state.bounds.rows[i].range);
  }
  work += work_to_wrap(slices);
  tile.state.bounds = from_basis(wrap(slices, slant_share), basis, box);
  return tile;
}

}  // namespace

std::optional<Cells> tile(Cells& cells, const Features::Frame& frame, double pitch,
                          std::size_t most, std::size_t threads, Context& context, double& work) {
  const auto batches_of = [](std::size_t count) { return (count + batch_size - 1) / batch_size; };
  constexpr std::size_t most_ranges = 40'000'000;  // In all slices, for memory's sake.
  const std::size_t ranges = cells[0].state.bounds.symbols + frame.basis.rows.size() + 2;
  const std::size_t most_slices = std::min(16 * (most + cells.size()), most_ranges / ranges);
  std::atomic<std::size_t> spent = 0;
  std::atomic<std::size_t> made = 0;
  std::vector<Zonotope> images(cells.size());
  std::vector<Slices> batches(batches_of(cells.size()));
  for_each_index(threads, batches.size(), [&](std::size_t index, std::size_t /*member*/) {
    Slicer slicer(frame, pitch, context.parameters().reach_overhang, most_slices, batches[index]);
    for (std::size_t i = index * batch_size;
         i < std::min(cells.size(), (index + 1) * batch_size) && made <= most_slices; ++i) {
      context.check();
      const Zonotope& set = cells[i].state.bounds;
      images[i] = in_basis(set, frame.basis);
      const std::size_t before = batches[index].entries.size();
      const bool fits = slicer.slice(i, images[i]);
      made += fits ? batches[index].entries.size() - before : most_slices + 1;
      spent += images[i].rows.size() * (set.rows.size() * (200 + 10 * set.symbols) +
                                        set.facts.size() * (2000 + 100 * set.symbols));
    }
    spent += slicer.work();
  });
  work += static_cast<double>(spent.exchange(0));
  if (made > most_slices) return std::nullopt;

  std::unordered_map<std::uint64_t, std::size_t> numbers;
  std::vector<std::vector<Member>> squares;
  work += 500 * static_cast<double>(made);
  for (const Slices& batch : batches) {
    for (const Slices::Entry& entry : batch.entries) {
      const auto [number, is_new] = numbers.try_emplace(entry.square, squares.size());
      if (is_new && squares.size() == most) return std::nullopt;
      (is_new ? squares.emplace_back() : squares[number->second]).push_back({&batch, &entry});
    }
  }

  Cells tiles(squares.size());
  for_each_index(threads, batches_of(squares.size()),
                 [&](std::size_t index, std::size_t /*member*/) {
                   context.check();
                   std::size_t wrapping = 0;
                   for (std::size_t i = index * batch_size;
                        i < std::min(tiles.size(), (index + 1) * batch_size); ++i) {
                     tiles[i] = tile_of(squares[i], cells, images, frame.basis,
                                        context.parameters().reach_slant_share, wrapping);
                   }
                   spent += wrapping;
                 });
  work += static_cast<double>(spent);
  return tiles;
}

}  // namespace provenn::systems
