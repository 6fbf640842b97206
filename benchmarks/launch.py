"""Run Python with these arguments, and print its seconds and its peak memory in MB.

A process inherits its parent's peak, so the parent must be as small as this.
"""

import resource
import subprocess
import sys
import time

start = time.perf_counter()
silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
subprocess.run([sys.executable, *sys.argv[1:]], check=True, **silent)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
