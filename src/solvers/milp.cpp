#include "solvers/milp.hpp"

#include <coin/Cbc_C_Interface.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <limits>

#include "solvers/shared_library.hpp"

namespace provenn {
namespace {

using MilpColumns = std::vector<std::vector<std::pair<std::size_t, double>>>;

MilpColumns by_column(const Milp& program) {
  MilpColumns columns(program.columns.size());
  for (std::size_t row = 0; row < program.rows.size(); ++row) {
    for (const auto& [column, weight] : program.rows[row].terms)
      columns[column].emplace_back(row, weight);
  }
  return columns;
}

struct Cbc {
  SharedLibrary library{"libCbcSolver.so.3", "coinor-libcbc3"};
  decltype(Cbc_newModel)* new_model = library.find<decltype(Cbc_newModel)>("Cbc_newModel");
  decltype(Cbc_loadProblem)* load = library.find<decltype(Cbc_loadProblem)>("Cbc_loadProblem");
  decltype(Cbc_setInteger)* set_integer = library.find<decltype(Cbc_setInteger)>("Cbc_setInteger");
  decltype(Cbc_setParameter)* set_parameter =
      library.find<decltype(Cbc_setParameter)>("Cbc_setParameter");
  decltype(Cbc_solve)* solve = library.find<decltype(Cbc_solve)>("Cbc_solve");
  decltype(Cbc_bestSolution)* best_solution =
      library.find<decltype(Cbc_bestSolution)>("Cbc_bestSolution");
  decltype(Cbc_isProvenInfeasible)* is_infeasible =
      library.find<decltype(Cbc_isProvenInfeasible)>("Cbc_isProvenInfeasible");
};

// Returns the status, followed by the solution if there is one.
std::vector<double> run_cbc(const Cbc& cbc, const Milp& program) {
  std::vector<CoinBigIndex> starts{0};
  std::vector<int> rows;
  std::vector<double> weights;
  for (const auto& column : by_column(program)) {
    for (const auto& [row, weight] : column) {
      rows.push_back(static_cast<int>(row));
      weights.push_back(weight);
    }
    starts.push_back(static_cast<CoinBigIndex>(rows.size()));
  }
  std::array<std::vector<double>, 4> ends;
  for (const Milp::Column& column : program.columns) {
    ends[0].push_back(column.range.lower);
    ends[1].push_back(column.range.upper);
  }
  for (const Milp::Row& row : program.rows) {
    ends[2].push_back(row.is_equation ? row.limit : std::numeric_limits<double>::lowest());
    ends[3].push_back(row.limit);
  }
  const auto count = static_cast<int>(program.columns.size());
  std::vector<double> costs(count);
  costs[program.objective] = -1;

  Cbc_Model* model = cbc.new_model();
  cbc.load(model, count, static_cast<int>(program.rows.size()), starts.data(), rows.data(),
           weights.data(), ends[0].data(), ends[1].data(), costs.data(), ends[2].data(),
           ends[3].data());
  for (int column = 0; column < count; ++column) {
    if (program.columns[column].is_binary) cbc.set_integer(model, column);
  }
  // Preprocessing and cuts reason with tolerances far above the margin that callers ask for.
  for (const auto& [name, value] : {std::pair{"log", "0"},
                                    {"maxSolutions", "1"},
                                    {"integerTolerance", "1e-9"},
                                    {"preprocess", "off"},
                                    {"cuts", "off"}}) {
    cbc.set_parameter(model, name, value);
  }
  cbc.solve(model);

  using Status = MilpAnswer::Status;
  const double* solution = cbc.best_solution(model);
  const Status otherwise = cbc.is_infeasible(model) != 0 ? Status::infeasible : Status::gave_up;
  std::vector<double> message{
      static_cast<double>(solution != nullptr ? Status::feasible : otherwise)};
  if (solution != nullptr) message.insert(message.end(), solution, solution + count);
  return message;
}

// A copy of this process that sends back some numbers. It is ended if it is still there at the end.
class Subprocess {
 public:
  template <typename Work>
  explicit Subprocess(const Work& work) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
    pipe_ = ends[0];
    id_ = fork();
    if (id_ == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
      try {
        const std::vector<double> numbers = work();
        std::FILE* stream = fdopen(ends[1], "w");
        std::fwrite(numbers.data(), sizeof(double), numbers.size(), stream);
        _exit(std::fclose(stream));
      } catch (...) {
        _exit(1);
      }
    }
    close(ends[1]);
  }
  ~Subprocess() {
    if (pipe_ >= 0) close(pipe_);
    if (id_ <= 0) return;
    kill(id_, SIGKILL);
    while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) continue;
  }
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;

  std::vector<double> wait(Context& context) const {
    std::string bytes;
    std::array<char, 1 << 16> buffer{};
    while (id_ > 0) {
      context.check();
      context.check_room(resident_bytes());
      pollfd waiting{pipe_, POLLIN, 0};
      if (poll(&waiting, 1, 20) <= 0) continue;
      const ssize_t count = read(pipe_, buffer.data(), buffer.size());
      if (count <= 0) break;
      bytes.append(buffer.data(), count);
    }
    std::vector<double> numbers(bytes.size() / sizeof(double));
    if (!numbers.empty())
      std::memcpy(numbers.data(), bytes.data(), numbers.size() * sizeof(double));
    return numbers;
  }

 private:
  std::size_t resident_bytes() const {
    std::size_t pages = 0;
    std::ifstream(fmt::format("/proc/{}/statm", id_)) >> pages >> pages;
    return pages * sysconf(_SC_PAGESIZE);
  }

  int pipe_ = -1;
  pid_t id_ = -1;
};

}  // namespace

MilpAnswer find_feasible(const Milp& program, Context& context) {
  static const Cbc cbc;
  std::vector<double> message = Subprocess([&] { return run_cbc(cbc, program); }).wait(context);
  if (message.empty()) return {};
  const auto status = static_cast<MilpAnswer::Status>(message.front());
  message.erase(message.begin());
  if (status == MilpAnswer::Status::feasible && message.size() != program.columns.size()) return {};
  return {status, std::move(message)};
}

std::string to_lp(const Milp& program, const std::string& comment) {
  std::string text =
      fmt::format("\\ {}\nMaximize\n goal: x{}\nSubject To\n", comment, program.objective);
  for (std::size_t i = 0; i < program.rows.size(); ++i) {
    const auto& [terms, limit, is_equation] = program.rows[i];
    text += fmt::format(" r{}:{}", i, terms.empty() ? " 0 x0" : "");
    for (std::size_t k = 0; k < terms.size(); ++k) {
      text += fmt::format("{} {} {} x{}", k % 6 == 5 ? "\n " : "", terms[k].second < 0 ? '-' : '+',
                          std::abs(terms[k].second), terms[k].first);
    }
    text += fmt::format(" {} {}\n", is_equation ? "=" : "<=", limit + 0.0);
  }
  std::string binaries;
  text += "Bounds\n";
  for (std::size_t i = 0; i < program.columns.size(); ++i) {
    const auto& [range, is_binary] = program.columns[i];
    text += fmt::format(" {} <= x{} <= {}\n", range.lower, i, range.upper);
    if (is_binary) binaries += fmt::format(" x{}\n", i);
  }
  return text + "General\n" + binaries + "End\n";
}

// MPS has no agreed way to maximise, so the objective is negated.
std::string to_mps(const Milp& program, const std::string& comment) {
  std::string text = fmt::format("* {}\nNAME provenn FREE\nROWS\n N goal\n", comment);
  std::string limits;
  for (std::size_t i = 0; i < program.rows.size(); ++i) {
    text += fmt::format(" {} r{}\n", program.rows[i].is_equation ? 'E' : 'L', i);
    limits += fmt::format(" limits r{} {}\n", i, program.rows[i].limit);
  }
  text += "COLUMNS\n";
  std::string bounds;
  const MilpColumns columns = by_column(program);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const auto& [range, is_binary] = program.columns[i];
    if (is_binary) text += " mark 'MARKER' 'INTORG'\n";
    text += fmt::format(" x{} goal {}\n", i, i == program.objective ? -1 : 0);
    for (const auto& [row, weight] : columns[i])
      text += fmt::format(" x{} r{} {}\n", i, row, weight);
    if (is_binary) text += " mark 'MARKER' 'INTEND'\n";
    bounds += fmt::format(" LO ends x{0} {1}\n UP ends x{0} {2}\n", i, range.lower, range.upper);
  }
  return text + "RHS\n" + limits + "BOUNDS\n" + bounds + "ENDATA\n";
}

}  // namespace provenn
