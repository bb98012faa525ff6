"""The method `cftp_paper`: coupling from the past on the paper's proposal, which is a plan of one cell."""

from patternwell.errors import WorkLimit
from patternwell.sampling.methods.cftp import Cftp
from patternwell.sampling.refusals import use_cftp


class CftpPaper(Cftp):
    def _splits_cells(self) -> bool:
        return False

    def _work_limit_error(self, position: int) -> WorkLimit:
        return use_cftp(position)
