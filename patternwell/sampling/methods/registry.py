"""The sampling methods of each kind of dataset."""

from collections.abc import Callable

from patternwell.data.dataset import Dataset
from patternwell.sampling.methods.cftp import Cftp
from patternwell.sampling.methods.cftp_paper import CftpPaper
from patternwell.sampling.methods.counted import Counted
from patternwell.sampling.methods.enumerate import Enumerate
from patternwell.sampling.methods.interface import Method, PlanStore
from patternwell.specs.datasets import Kind
from patternwell.specs.sampling import MethodName, Part

METHODS: dict[tuple[Kind, MethodName], Callable[[Dataset, Part, PlanStore], Method]] = {
    ("itemsets", "cftp"): Cftp,
    ("itemsets", "cftp_paper"): CftpPaper,
    ("itemsets", "enumerate"): Enumerate,
    ("itemsets", "counted"): Counted,
}
