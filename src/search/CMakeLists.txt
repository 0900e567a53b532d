provenn_layer(search
  SOURCES decide.cpp exact_leaf.cpp findings.cpp hunter.cpp input_split.cpp lp_split.cpp
          neuron_split.cpp phase_search.cpp problem.cpp region.cpp search.cpp strategy.cpp team.cpp tighten.cpp
          
  USES provenn_attack TBB::tbb)
