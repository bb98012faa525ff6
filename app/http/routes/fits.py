"""/v1/fits"""

from fastapi import Response
from pydantic import Field

from app.http.resources import Prefer, Resources
from app.http.schemas import Job
from app.http.service import AppService
from patternwell.specs.base import Spec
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
    """The held-out root mean squared error, under `squared`."""
    cv_accuracy: float | None = None
    """The share of held-out rows that get the right class, under the other losses."""


class Point(Scores):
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
    """Nodes of the pattern tree that the rule was applied to, in all walks on the full data."""
    tree_walks: int
    """The number of those walks."""


class FitResource(Job):
    """A LASSO path over all patterns."""

    partial: bool
    """True if the fit was cut short. Its path and models are certified all the same."""
    lambda_max: float
    """The smallest λ whose model has no terms."""
    selected: int | None
    """The model with the least `cv_loss` within `max_terms`. Without `cv`, the last within `max_terms`, if set."""
    empty_model: Scores | None
    """The validation scores of the model with no terms, to hold the others against."""
    diagnostics: FitDiagnostics
    """How the search went."""
    path: list[Point]
    """One point for each λ."""


fits = Resources(FITS, FitResource, long_fields=("path",))
router = fits.router


@router.post("", status_code=201, response_model=FitResource, responses=fits.other_answers)
async def fit_a_path(request: FitRequest, service: AppService, prefer: Prefer = "") -> Response:
    """Fit a model for each λ, certified over all patterns, and select one by cross-validation."""
    info = await service.from_store(service.jobs.dataset_info, request.dataset)
    request = request.resolved(info)
    service.check_limit("max_grid_size", len(request.lambdas or ()), param="lambdas")
    service.check_limit("max_grid_size", request.n_lambdas or 0, param="n_lambdas")
    return await fits.create(service, request, prefer, InputSize(n_rows=info.n_rows))


fits.add_common_routes()
