#include "systems/reach/tiling.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "base/parameters.hpp"
#include "systems/reach/grid.hpp"

namespace provenn::systems {
namespace {

// The join keeps the symbols that the cells share.
Cell join_all(std::span<Cell> cells) {
  assert(!cells.empty());
  if (cells.size() == 1) return std::move(cells[0]);
  Cell left = join_all(cells.first(cells.size() / 2));
  const Cell right = join_all(cells.subspan(cells.size() / 2));
  left.state.bounds = join(left.state.bounds, right.state.bounds);
  left.sources |= right.sources;
  return left;
}

// How far each symbol of a cell moves a feature, and how far all of them move one together.
struct Lengths {
  Vector of_symbols;
  double whole = 0;

  Lengths(const Zonotope& set, const Basis& features) : of_symbols(set.symbols) {
    Vector moves(set.symbols);
    for (const Vector& feature : features.rows) {
      std::ranges::fill(moves, 0);
      for (std::size_t i = 0; i < feature.size(); ++i)
        add_scaled(moves, 2 * feature[i], set.rows[i].weights);
      double all = 0;
      for (std::size_t j = 0; j < moves.size(); ++j) {
        of_symbols[j] = std::max(of_symbols[j], std::abs(moves[j]));
        all += std::abs(moves[j]);
      }
      whole = std::max(whole, all);
    }
  }

  static double pieces(double length, double longest) {
    return length > longest ? std::ceil(length / longest) : 1;
  }
  double pieces(double longest) const {
    double count = 1;
    for (const double length : of_symbols) count *= pieces(length, longest);
    return count;
  }
  // An estimate of the pieces' whole length.
  double after_cut(double longest) const {
    double rest = whole;
    for (const double length : of_symbols) rest -= length * (1 - 1 / pieces(length, longest));
    return rest;
  }
};

// Cuts a cell across each symbol, from `first` on, that is too long. That loses nothing.
void cut(Cell cell, const Lengths& lengths, double longest, std::size_t first, Cells& pieces) {
  const Vector& all = lengths.of_symbols;
  while (first < all.size() && !(all[first] > longest)) ++first;
  if (first == all.size()) return pieces.push_back(std::move(cell));
  const double count = Lengths::pieces(all[first], longest);
  const auto border = [&](std::size_t i) { return 2 * static_cast<double>(i) / count - 1; };
  for (std::size_t i = 0; static_cast<double>(i) < count; ++i) {
    Cell piece = cell;
    piece.state.bounds.narrow(first, {border(i), border(i + 1)});
    if (piece.state.bounds.tighten()) cut(std::move(piece), lengths, longest, first + 1, pieces);
  }
}

}  // namespace

void check_crowding(std::size_t count, const Cell& cell) {
  constexpr std::size_t most_numbers = 60'000'000;
  const Zonotope& set = cell.state.bounds;
  if (count * (set.rows.size() + set.facts.size() + 2) * (set.symbols + 16) > most_numbers)
    throw Crowded();
}

std::size_t most_varied(const std::vector<const AbstractState::Pattern*>& patterns) {
  assert(!patterns.empty());
  std::vector<std::size_t> counts;
  for (std::size_t i = 0; i < patterns.front()->size(); ++i) {
    std::set<std::optional<Rational>> values;
    for (const AbstractState::Pattern* pattern : patterns) values.insert((*pattern)[i]);
    counts.push_back(values.size());
  }
  return std::ranges::max_element(counts) - counts.begin();
}

std::vector<Cells> Tiling::by_pattern(Cells cells) {
  if (cells.size() == 1) {
    std::vector<Cells> alone;
    alone.push_back(std::move(cells));
    return alone;
  }
  std::map<AbstractState::Pattern, Cells> groups;
  work_ += 500 * static_cast<double>(cells.size());
  for (Cell& cell : std::exchange(cells, {})) {
    Cells& group = groups[cell.state.fixed];
    if (group.empty() || !cell.state.is_point()) {
      group.push_back(std::move(cell));
    } else {
      group[0].sources |= cell.sources;
      group[0].state.bounds.facts.clear();  // They speak of only one of the ways to this point.
    }
  }
  std::vector<Cells> lists;
  std::vector<const AbstractState::Pattern*> patterns;
  for (auto& [pattern, group] : groups) {
    patterns.push_back(&pattern);
    lists.push_back(std::move(group));
  }
  if (lists.size() <= precision_.patterns) return lists;
  has_merged_patterns_ = true;
  for (Cells& list : lists) std::ranges::move(list, std::back_inserter(cells));
  const std::size_t freed = most_varied(patterns);
  for (Cell& cell : cells) cell.state.fixed[freed].reset();
  return by_pattern(std::move(cells));
}

Tiling::Tiling(const Precision& precision, Context& context)
    : precision_(precision),
      context_(context),
      finest_pitch_(context.parameters().reach_finest_pitch /
                    std::sqrt(static_cast<double>(precision.cells) + 1) / precision.fineness),
      pitch_(finest_pitch_) {}

// A join needs the symbols that its sets share as they are. Tiles need few, since wrapping loses
// more.
void Tiling::prepare(Zonotope& set) const {
  if (has_tiles()) set.tidy(2 * set.rows.size() + 3);
}

// A join forgets the facts, so the ranges take what they can of them first. A cell that turns out
// empty does no harm.
Cell Tiling::join_group(Cells group) {
  for (Cell& cell : group) {
    Zonotope& set = cell.state.bounds;
    work_ +=
        static_cast<double>(set.rows.size() * (1000 + (group.size() > 1 ? 200 : 50) * set.symbols));
    if (group.size() == 1) set.tidy(set.usual_symbols() * (precision_.pieces > 1 ? 4 : 1));
    if (group.size() == 1 || set.facts.empty()) continue;
    if (Zonotope tighter = set; tighter.tighten()) set = std::move(tighter);
  }
  return join_all(group);
}

// Each change of the pitch moves the borders and costs some precision, so it changes seldom. One
// that has grown a millionfold shows that the cells have no useful bounds.
Cells Tiling::tile_groups(std::vector<Cells> groups, std::size_t threads) {
  const double ratio = context_.parameters().reach_pitch_ratio;
  const auto all = static_cast<std::size_t>(static_cast<double>(precision_.cells) /
                                            context_.parameters().reach_merge_factor);
  Cells covering;
  std::size_t waiting = 0;
  for (const Cells& group : groups) waiting += group.size();
  for (Cells& group : groups) {
    if (group[0].state.is_point()) {
      covering.push_back(std::move(group[0]));
      continue;
    }
    // Each pattern may have twice its share, as shares change from step to step.
    const std::size_t most =
        std::min(all, 2 * all * group.size() / waiting + all / groups.size()) + 1;
    std::optional<Cells> tiles;
    for (double stride = ratio; !(tiles = tile(group, precision_.features->of(group[0].state.fixed),
                                               pitch_, most, threads, context_, work_));
         stride *= ratio) {
      pitch_ /= stride;
      if (pitch_ > 1e6) throw Crowded();
    }
    std::ranges::move(*tiles, std::back_inserter(covering));
  }
  if (5 * covering.size() < all) pitch_ = std::max(pitch_ * ratio, finest_pitch_);
  return covering;
}

// Cuts the cells to about the pitch, unless they would then be too many, or still too wide. The
// first cells set the pitch.
bool Tiling::cut_cells(Cells& cells) {
  const auto most = static_cast<double>(precision_.cells);
  if (cells.size() > precision_.cells) return false;
  std::vector<Lengths> lengths;
  for (const Cell& cell : cells) {
    const Zonotope& set = cell.state.bounds;
    lengths.emplace_back(set, precision_.features->of(cell.state.fixed).basis);
    work_ += static_cast<double>(1500 + set.rows.size() * set.rows.size() * (60 + 5 * set.symbols));
  }
  const auto longest = [&] { return context_.parameters().reach_longest_symbol * pitch_; };
  const auto count = [&] {
    double all = 0;
    for (const Lengths& each : lengths) all += each.pieces(longest());
    return all;
  };
  const double first_count =
      std::max(most / context_.parameters().reach_merge_factor, static_cast<double>(cells.size()));
  for (; !has_cut_ && count() > first_count && pitch_ < 1e6;)
    pitch_ /= context_.parameters().reach_pitch_ratio;
  has_cut_ = true;
  const auto is_wide = [&](const Lengths& each) {
    return !(each.after_cut(longest()) < context_.parameters().reach_widest_cell * pitch_);
  };
  if (!(count() <= most) || std::ranges::any_of(lengths, is_wide)) return false;
  Cells pieces;
  for (std::size_t i = 0; i < cells.size(); ++i)
    cut(std::move(cells[i]), lengths[i], longest(), 0, pieces);
  work_ += 5000 * (count() - static_cast<double>(cells.size()));
  cells = std::move(pieces);
  return true;
}

Cells Tiling::cover(Cells cells, std::size_t threads) {
  if (has_tiles()) {
    if (!cut_cells(cells)) cells = tile_groups(by_pattern(std::move(cells)), threads);
    has_coarsened_ |= pitch_ > finest_pitch_;
    return cells;
  }
  Cells covering;
  for (Cells& group : by_pattern(std::move(cells)))
    covering.push_back(join_group(std::move(group)));
  return covering;
}

std::size_t Tiling::pieces_along(const AbstractState::Pattern& pattern,
                                 std::span<const double> reach) {
  constexpr double most = 16;
  const double pitches = 2 * length_in(precision_.features->of(pattern).basis, reach) /
                         (context_.parameters().reach_longest_symbol * pitch_);
  return pitches > 1 ? static_cast<std::size_t>(std::min(std::ceil(pitches), most)) : 1;
}

}  // namespace provenn::systems
