import gc

from sgalang.collector import SELDOM

gc.set_threshold(SELDOM)  # as `sga` does; here each search would also walk the peers' modules
