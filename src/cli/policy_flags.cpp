#include "policy_flags.hpp"

namespace provenn {

OptionTable PolicyFlags::options() {
  return {
      {"policy", &policy, "FILE",
       "The .jani2nnet file, or a network; by default, the file that the property names"},
      {"inputs", &inputs, "LIST", "What that network sees, such as 'x / 10, one_hot(y)'"},
      {"actions", &actions, "LIST", "The action of each of its outputs, such as left,right"},
      {"properties", &properties, "FILE", "A file of properties; by default, the model"},
      {"applicability-filter", &filter, "", "Let the policy choose among applicable actions only"},
      {"no-applicability-filter", &no_filter, "", "Do not, even if the policy's file says so"},
      {"goal-terminal", &question.goal_terminal, "", "Stop runs at the objective's goal"}};
}

PolicyQuestion PolicyFlags::on(const std::string& model, const NnetFlags& nnet) const {
  if (filter && no_filter) {
    throw InputError("--applicability-filter and --no-applicability-filter exclude each other");
  }
  PolicyQuestion whole = question;
  if (filter || no_filter) whole.applicability_filter = filter;
  whole.nnet_scaling = nnet.scaling() == NnetScaling::on;
  whole.model = model;
  whole.policy = policy;
  whole.inputs = split_list(inputs);
  whole.actions = split_list(actions);
  whole.properties = properties;
  return whole;
}

}  // namespace provenn
