#include "search/portfolio.hpp"

#include <gtest/gtest.h>

#include <array>
#include <memory>

#include "base/budget.hpp"

namespace provenn {
namespace {

TEST(Portfolio, GivesRoundsOfGrowingTurnsByShare) {
  constexpr std::array shares{0.5, 8.0, 0.3};
  Portfolio<std::size_t> portfolio({.first_turn = 10, .growth = 2, .longest_turn = 100});
  for (std::size_t i = 0; i < shares.size(); ++i) portfolio.add(i, shares[i]);
  std::size_t first = 0;
  for (const double work : {10, 20, 40, 80, 100, 100}) {
    for (std::size_t i = first; i < shares.size(); ++i) {
      const auto turn = portfolio.next();
      EXPECT_EQ(turn.method, i);
      EXPECT_EQ(turn.work, shares.at(i) * work);
    }
    if (work != 20) continue;
    portfolio.drop_if([](std::size_t method) { return method == 0; });
    first = 1;
  }
  EXPECT_TRUE(portfolio.all_of([](std::size_t method) { return method > 0; }));
  EXPECT_FALSE(portfolio.all_of([](std::size_t method) { return method > 1; }));
}

TEST(Portfolio, FavoursTheMethodThatProvesFastest) {
  constexpr std::array paces{1e-9, 3e-9, 2e-9};
  std::array<double, 3> done{};
  Portfolio<std::unique_ptr<std::size_t>> portfolio(
      {.first_turn = 10, .growth = 1.5, .longest_turn = 100, .leader_advantage = 8});
  for (std::size_t i = 0; i < paces.size(); ++i) portfolio.add(std::make_unique<std::size_t>(i));
  for (int turn = 0; turn < 1000; ++turn) {
    const auto [method, work] = portfolio.next();
    done.at(*method) += work / 2;
    portfolio.report(method, done.at(*method), paces.at(*method) * done.at(*method));
  }
  EXPECT_NEAR(done[1] / done[0], 8, 0.2);
  EXPECT_NEAR(done[1] / done[2], 8, 0.2);
}

TEST(Budget, RefusesTheStepAfterTheOneThatUsesItUp) {
  Context context;
  Budget budget(context, 100);
  budget.spend(99);
  EXPECT_EQ(budget.left(), 1);
  budget.spend(1000);
  EXPECT_THROW(budget.spend(1), OutOfWork);
}

}  // namespace
}  // namespace provenn
