import sys

from provenn.cluster.command import main

sys.exit(main())
