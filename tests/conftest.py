import os

from hypothesis import settings

# The oracles solve many tiny systems, on which BLAS's threads only wait for each other. It reads this when NumPy loads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
