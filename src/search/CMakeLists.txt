provenn_layer(search
  SOURCES decide.cpp exact_leaf.cpp findings.cpp hunter.cpp input_split.cpp lp_split.cpp problem.cpp region.cpp
          team.cpp
  USES provenn_attack TBB::tbb)
