"""A job as the client returns it."""

from typing import TYPE_CHECKING, Any

from patternwell.client.connection import Connection
from patternwell.client.downloads import all_pages
from patternwell.errors import InvalidSpec
from patternwell.specs.base import JsonObject

if TYPE_CHECKING:
    import polars as pl

    from patternwell.models.model import Model

#: By the kind of job, what its long list is called.
_LISTINGS = {
    "samples": "patterns",
    "collections": "patterns",
    "outliers": "rows",
    "associations": "rules",
    "subgroups": "subgroups",
}


class Resource(JsonObject):
    """A job as the API shows it. Its fields are also attributes."""

    def __init__(self, connection: Connection, kind: str, fields: JsonObject) -> None:
        super().__init__(fields)
        self._connection = connection
        self._kind = kind

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"There is no field {name!r}. The fields are {', '.join(self)}.")
        return self[name]

    def __repr__(self) -> str:
        return f"<{self.url}, {self['status']}>"

    @property
    def url(self) -> str:
        return f"/v1/{self._kind}/{self['id']}"

    def table(self) -> "pl.DataFrame":
        """All its patterns, rules or subgroups, a fit's path, the rows of outliers, or a dataset's items."""
        import polars as pl

        if self._kind == "fits":
            return pl.DataFrame(self["path"], infer_schema_length=None)
        if self._kind == "datasets":
            return pl.DataFrame(all_pages(self._connection, f"{self.url}/items"))
        if self._kind == "streams":
            raise InvalidSpec("A stream has no end. Iterate over Client.replay(stream).")
        listing = _LISTINGS[self._kind]
        response = self._connection.request("GET", f"{self.url}/{listing}", params={"format": "parquet"})
        return pl.read_parquet(response.content)

    def model(self, k: int | str = "selected") -> "Model":
        """One of a fit's models, which predicts in this process."""
        from patternwell.models.model import Model

        return Model.load(self._connection.request("GET", f"{self.url}/models/{k}").content)

    def delete(self, cascade: bool = False) -> None:
        """Delete it from the server; with `cascade`, also all that was made from it."""
        self._connection.request("DELETE", self.url, params={"cascade": cascade})


class SubgroupResource(Resource):
    """A list of subgroups. It has a class of its own because `rows` is a field of other resources."""

    def rows(self, k: int) -> list[int]:
        """The positions in the dataset of the rows of subgroup `k`, ascending."""
        return self._connection.get_json(f"{self.url}/subgroups/{k}/positions")["positions"]


def resource_of(connection: Connection, kind: str, fields: JsonObject) -> Resource:
    resource_class = SubgroupResource if kind == "subgroups" else Resource
    return resource_class(connection, kind, fields)
