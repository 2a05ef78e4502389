import pytest

from goerr import boundary, catch, catch_async, raise_as
from tests.boundaries.edges import PackageError
from tests.support import finish


def _function(work, **options):
    @boundary(**options)
    def edge():
        return work()

    return edge()


def _method(work, **options):
    class Package:
        @boundary(**options)
        def edge(self):
            return work()

    return Package().edge()


def _coroutine(work, **options):
    @boundary(**options)
    async def edge():
        return work()

    return finish(edge())


def _catch(work):
    return catch(work)


def _catch_async(work):
    async def edge():
        return work()

    return finish(catch_async(edge))


BOUNDARIES = [_function, _method, _coroutine]


def _raising_function(work, error_type=PackageError, **options):
    @raise_as(error_type, **options)
    def edge():
        return work()

    return edge()


def _raising_method(work, error_type=PackageError, **options):
    class Package:
        @raise_as(error_type, **options)
        def edge(self):
            return work()

    return Package().edge()


def _raising_coroutine(work, error_type=PackageError, **options):
    @raise_as(error_type, **options)
    async def edge():
        return work()

    return finish(edge())


def _raising_generator(work, error_type=PackageError, **options):
    @raise_as(error_type, **options)
    def edge():
        yield "first"
        yield work()

    return list(edge())[-1]


def _raising_async_generator(work, error_type=PackageError, **options):
    @raise_as(error_type, **options)
    async def edge():
        yield "first"
        yield work()

    async def last():
        return [item async for item in edge()][-1]

    return finish(last())


def _raising_block(work, error_type=PackageError, **options):
    with raise_as(error_type, **options):
        return work()


def _raising_async_block(work, error_type=PackageError, **options):
    async def edge():
        async with raise_as(error_type, **options):
            return work()

    return finish(edge())


RAISERS = [
    _raising_function,
    _raising_method,
    _raising_coroutine,
    _raising_generator,
    _raising_async_generator,
    _raising_block,
    _raising_async_block,
]


def _name(edge):
    return edge.__name__.removeprefix("_")


@pytest.fixture(params=BOUNDARIES, ids=_name)
def under_boundary(request):
    """Call `work` under each kind of `@boundary`."""
    return request.param


@pytest.fixture(params=[*BOUNDARIES, _catch, _catch_async], ids=_name)
def pair_of(request):
    """Call `work` in each way that gives a `(value, err)` pair."""
    return request.param


@pytest.fixture(params=RAISERS, ids=_name)
def under_raise_as(request):
    """Call `work` under each kind of `raise_as`."""
    return request.param


@pytest.fixture(params=[*BOUNDARIES, _catch, _catch_async, *RAISERS], ids=_name)
def across_edge(request):
    """Call `work` behind each kind of edge."""
    return request.param
