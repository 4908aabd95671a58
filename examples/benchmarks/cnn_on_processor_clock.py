"""Run a CNN benchmark with its budgets and times on the processor's clock, for a busy machine.

    OMP_NUM_THREADS=1 python cnn_on_processor_clock.py cnn_comparison.py --minutes 1

Only this process gets that clock, so leave --processes at 1.
"""

import runpy
import sys
import time

time.perf_counter = time.process_time
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
