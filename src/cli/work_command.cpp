#include <sys/prctl.h>

#include <csignal>
#include <iostream>
#include <iterator>

#include "commands.hpp"
#include "provenn/cluster.hpp"
#include "terminal.hpp"

namespace provenn {
namespace {

/// Does the task on stdin, in a folder that stands for the sender's working folder.
class WorkCommand final : public Command {
 public:
  Usage usage() override {
    return {.operands = {{"ROOT", &root_, "FOLDER", "What stands for the sender's root folder"}},
            .required_operands = 1,
            .footer = "Only provenn-cluster uses this command."};
  }

  ExitStatus run() override {
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // A worker that is killed must leave no search behind.
    print_answer(work_on_task({std::istreambuf_iterator(std::cin), {}}, root_));
    return ExitStatus::answered;
  }

 private:
  std::string root_;
};

}  // namespace

std::unique_ptr<Command> work_command() { return std::make_unique<WorkCommand>(); }

}  // namespace provenn
