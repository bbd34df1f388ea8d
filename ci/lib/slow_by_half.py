"""Keeps a process stopped for half of the time, until this one gets SIGTERM. Usage: slow_by_half.py PID"""

import os
import signal
import sys
import time

HALF_PERIOD_S = 0.005

process_id = int(sys.argv[1])
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
try:
    while True:
        for change in (signal.SIGSTOP, signal.SIGCONT):
            os.kill(process_id, change)
            time.sleep(HALF_PERIOD_S)
finally:
    os.kill(process_id, signal.SIGCONT)
