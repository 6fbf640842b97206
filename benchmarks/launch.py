"""Run Python with these arguments, and print its CPU seconds and its peak memory in MB.

A process inherits its parent's peak, so the parent must be as small as this.
"""

import resource
import subprocess
import sys

silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
subprocess.run([sys.executable, *sys.argv[1:]], check=True, **silent)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
