"""/v1/fits"""

from fastapi import Response
from pydantic import Field

from app.http.resources import Prefer, Resources
from app.http.schemas import Job
from app.http.service import AppService, Service
from patternwell.specs.base import Spec
from patternwell.specs.fits import DEFAULT_GRID, LONGEST_GRID
from patternwell.specs.jobs import JobOptions
from patternwell.store.job_kind import InputSize
from patternwell.store.kinds import FITS, FitJob


class FitRequest(FitJob, JobOptions):
    """Only `dataset` is required. It must have a target."""


class Scores(Spec):
    cv_loss: float | None = None
    """The mean loss of a held-out row."""
    cv_loss_error: float | None = None
    """Its standard error over the folds."""
    cv_rmse: float | None = None
    """For measurements: the held-out root mean squared error."""
    cv_r2: float | None = None
    """For measurements: the share of the target's variance that is explained in held-out rows."""
    cv_accuracy: float | None = None
    """For classes: the share of held-out rows that get the right one."""
    cv_auc: float | None = None
    """For classes: how often a held-out row of a class scores higher for it than a row of another. Chance is 0.5."""


class SubsetPoint(Scores):
    """The best model of one size."""

    n_active: int
    """The number of terms."""
    shrinkage: int = Field(examples=[3])
    """How far the weights are shrunk, from 0 for next to nothing to 8. Validation chooses it for each size."""
    improves: bool
    """Whether validation prefers this size to those before it."""


class LassoPoint(Scores):
    """The optimum at one λ."""

    l1: float = Field(alias="lambda", examples=[12.5])
    """The weight of the penalty."""
    objective: float
    """Σ loss + λ‖w‖₁ + (l2/2)‖w‖²."""
    gap: float = Field(examples=[3e-10])
    """The relative duality gap over all patterns. Rounding can leave it just below 0."""
    n_active: int
    """The number of terms."""
    intercept: float
    """The score of a row that matches no term."""


class FitDiagnostics(Spec):
    nodes_visited: int
    """Nodes of the pattern tree that the pruning rule was applied to. `subset` walks no tree on a table."""
    tree_walks: int
    """The number of walks. Those of the folds count only under `subset`."""


class FitResource(Job):
    """A path of ever larger models, and the one that validation selected."""

    partial: bool
    """True if the fit was cut short. The models that it got to are whole and validated all the same."""
    notes: list[str] = []
    """What a user should know, such as how many rows were left out for having no target."""
    lambda_max: float | None
    """Under `lasso`: the smallest λ whose model has no terms."""
    selected: int | None
    """An index into `path`. Under `subset`, the last model that `improves`. Under `lasso`, the one with the least
    `cv_loss` within `max_terms`; without `cv`, the last within `max_terms`, if that is set."""
    empty_model: Scores | None
    """The validation scores of the model with no terms, to hold the others against."""
    diagnostics: FitDiagnostics
    """How the search went."""
    path: list[SubsetPoint] | list[LassoPoint]
    """One point for each size from 0 on, or for each λ."""


fits = Resources(FITS, FitResource, long_fields=("path",))
router = fits.router


@router.post("", status_code=201, response_model=FitResource, responses=fits.other_answers)
async def fit_a_path(request: FitRequest, service: AppService, prefer: Prefer = "") -> Response:
    """Fit the best model of each size, or a certified one for each λ, and select one by cross-validation."""
    info = await service.from_store(service.jobs.dataset_info, request.dataset)
    request = _within_grid_limit(request.resolved(info), service).resolved(info)
    return await fits.create(service, request, prefer, InputSize(n_rows=info.n_rows))


def _within_grid_limit(request: FitRequest, service: Service) -> FitRequest:
    """A grid that was asked for is kept or refused. An open-ended one that could pass the limit gets a fixed size."""
    service.check_limit("max_grid_size", len(request.lambdas or ()), param="lambdas")
    service.check_limit("max_grid_size", request.n_lambdas or 0, param="n_lambdas")
    is_open_ended = request.method == "lasso" and not request.lambdas and not request.n_lambdas
    limit = service.settings.max_grid_size
    if is_open_ended and limit < LONGEST_GRID:
        return request.model_copy(update={"n_lambdas": min(limit, DEFAULT_GRID)})
    return request


fits.add_common_routes()
