#include "search/findings.hpp"

#include <tuple>
#include <utility>

namespace provenn {
namespace {

auto quality(const Witness& witness) {
  return std::tuple(witness.survives_rounding, !witness.only_as_run, witness.representable,
                    witness.has_margin, witness.fused_or_not);
}

}  // namespace

void Findings::add_witness(Witness witness, std::string_view method) {
  const std::lock_guard lock(mutex_);
  // A witness's inputs are rounded already where they can be, so only a margin is worth more work.
  const bool suffices = witness.has_margin || effort_.any_witness || --setbacks_left_ == 0;
  if (suffices && effort_.planted == nullptr) settled_ = true;
  if (!decision_.witness || quality(witness) > quality(*decision_.witness)) {
    decision_ = {.witness = std::move(witness), .method = std::string(method)};
  }
  has_witness_ = true;
}

void Findings::add_undecided(std::string_view reason) {
  const std::lock_guard lock(mutex_);
  if (!decision_.witness) decision_.undecided = reason;
  if (--setbacks_left_ == 0) settled_ = true;
}

void Findings::spend(double work) {
  const bool out_of_work = (work_ += work) > effort_.work;
  if (!has_witness_ && !out_of_work) return;
  const std::lock_guard lock(mutex_);
  if (decision_.witness) {
    patience_ -= work;
  } else {
    decision_.undecided = "the allowed work is spent";
    decision_.out_of_work = true;
  }
  if (patience_ < 0 || out_of_work) settled_ = true;
}

void Findings::credit(std::string_view method) {
  const std::lock_guard lock(mutex_);
  if (!decision_.witness) decision_.method = method;
}

Decision Findings::decision() {
  const std::lock_guard lock(mutex_);
  decision_.work = work_ + noted_work_;
  return decision_;
}

}  // namespace provenn
