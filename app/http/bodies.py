"""Reading a request's body as a spec."""

import re
from collections.abc import Callable, Coroutine

import numpy as np
from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect

from patternwell.errors import InvalidSpec

#: By how much each byte changes the depth.
_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"[{")] = 1
_STEPS[list(b"]}")] = -1


def depth(text: bytes) -> int:
    """How deeply JSON nests, found without parsing it.

    >>> depth(rb'{"a": [["]]\\"]"], []]}')
    3
    """
    codes = np.frombuffer(re.sub(rb"\\.", b"", text), np.uint8)
    in_string = np.logical_xor.accumulate(codes == ord('"'))
    return int(np.cumsum(_STEPS[codes[~in_string]], dtype=np.int32).max(initial=0))


class JsonRoute(APIRoute):
    """Takes a body as JSON whatever its Content-Type, since `curl -d` calls everything a form."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[object, object, Response]]:
        handle = super().get_route_handler()

        async def as_json(request: Request) -> Response:
            others = [(name, value) for name, value in request.scope["headers"] if name != b"content-type"]
            request.scope["headers"] = [*others, (b"content-type", b"application/json")]
            request = Request(request.scope, request.receive)
            most = request.app.state.service.settings.max_json_depth
            try:
                body = await request.body()
            except ClientDisconnect:
                raise InvalidSpec("The body was cut short.") from None
            if body.count(b"[") + body.count(b"{") > most and depth(body) > most:
                raise InvalidSpec(f"The body nests more than {most} levels deep (PATTERNWELL_MAX_JSON_DEPTH).")
            return await handle(request)

        return as_json if self.body_field else handle
