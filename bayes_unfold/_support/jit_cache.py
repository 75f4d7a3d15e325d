"""A disk cache for compiled functions that notices a change in anything compiled into them.

Numba's own cache looks only at the file that defines a function. But the machine code also holds the functions that it
calls, the values of the constants that it reads and the layout of the named tuples that it takes, wherever those are
defined. Here a digest of all that is part of the cache files' names, so files from other code are never opened.
"""

import hashlib
import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, Self

import numpy as np
from numba.core import sigutils
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.codegen import JITCPUCodegen
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.types.containers import BaseTuple
from numba.extending import is_jitted

_DIGEST_BYTES = 8


class DependencyCache(FunctionCache):
    """Takes the digest when code is first needed, because a function may call one that is defined after it."""

    def __init__(self, dispatcher: Any) -> None:
        super().__init__(dispatcher.py_func)
        self._dispatcher = dispatcher
        self._source_stamp = self._impl.locator.get_source_stamp()

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """The cached machine code, if any was compiled from just this source."""
        self._choose_files(signature)
        return super().load_overload(signature, target_context)

    def save_overload(self, signature: Any, data: Any) -> None:
        """Cache machine code under the digest of its source."""
        self._choose_files(signature)
        super().save_overload(signature, data)

    def _choose_files(self, signature: Any) -> None:
        argument_types, _ = sigutils.normalize_signature(signature)
        name = f"{self._impl.filename_base}.{_digest((self._dispatcher, argument_types))}"
        self._cache_file = IndexDataCacheFile(self._cache_path, name, self._source_stamp)


class StoredValue:
    """Something slow that `function` makes, kept beside the compiled functions, if their folder can be written.

    It is found again only with the same `key`, Numba and processor, while the function's file is unchanged.
    """

    def __init__(self, function: Callable[..., Any], key: tuple[Any, ...]) -> None:
        self._file = None
        with suppress(RuntimeError):  # neither the package nor the user's cache folder is writable
            cache = FunctionCache(function)
            processor = cpu_target.target_context.codegen().magic_tuple()
            name = f"{cache._impl.filename_base}.{_digest((function, key, processor))}"
            self._file = IndexDataCacheFile(cache.cache_path, name, cache._impl.locator.get_source_stamp())

    def load(self) -> Any:
        """The value, or None if there is none, or its file is damaged."""
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            return self._file.load("value") if self._file else None

    def save(self, value: Any) -> None:
        """Keep the value. On a full disk it is only made again next time."""
        if self._file:
            with suppress(OSError):
                self._file.flush()  # whose index may be damaged
                self._file.save("value", value)


class LoadedFunction(NamedTuple):
    """The address of a C function, which is valid as long as its `library` lives."""

    address: int
    library: Any


class MachineCode(NamedTuple):
    """A function that `numba.cfunc` compiled, in a form that can be pickled."""

    name: str
    library: Any

    @classmethod
    def of(cls, function: Any) -> Self:
        """The code of a function that holds no address from the process that compiled it."""
        assert not function._library.has_dynamic_globals
        return cls(function.native_name, function._library.serialize_using_object_code())

    def load(self) -> LoadedFunction:
        """Link it on its own. Names are unique only within a process, so code from another could be mistaken for it."""
        with global_compiler_lock:
            cpu_target.target_context.refresh()  # provides Numba's runtime
            library = JITCPUCodegen(self.name).unserialize_library(self.library)
            return LoadedFunction(library.get_pointer_to_function(self.name), library)


def _digest(value: Any) -> str:
    description = "\n".join(_describe(value, seen=set()))
    return hashlib.blake2b(description.encode(), digest_size=_DIGEST_BYTES).hexdigest()


def _describe(value: Any, seen: set[FunctionType]) -> Iterator[str]:
    """Lines that are the same in every process, and differ if `value` would compile differently.

    They come from the objects in memory, which are what Numba compiles, and not from files that may have changed since.
    """
    if is_jitted(value):
        yield from _describe((value.targetoptions, value.py_func), seen)
    elif isinstance(value, FunctionType) and hasattr(value, "__wrapped__"):  # as those of `compiled_inner` are
        yield from _describe(value.__wrapped__, seen)
    elif isinstance(value, FunctionType):
        yield f"{value.__module__}.{value.__qualname__}"
        if value not in seen:
            seen.add(value)
            yield from _describe((value.__code__, value.__defaults__, _globals_read(value)), seen)
    elif isinstance(value, CodeType):
        yield from _describe((value.co_code, value.co_consts, value.co_names, value.co_varnames), seen)
    elif isinstance(value, ModuleType):
        yield f"{value.__name__} {vars(value).get('__version__')}"
    elif isinstance(value, BaseTuple):  # the type of an argument
        yield from _describe((getattr(value, "instance_class", tuple), tuple(value)), seen)
    elif isinstance(value, type):
        yield repr(value)
        yield from _describe((getattr(value, "_fields", ()), getattr(value, "_field_defaults", {})), seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {value.tobytes().hex()}"
    elif isinstance(value, dict):
        yield from _describe(tuple(sorted(value.items())), seen)
    elif isinstance(value, set | frozenset):
        yield repr(sorted(map(repr, value)))
    elif isinstance(value, tuple):
        yield f"{len(value)} items {getattr(value, '_fields', ())}"
        for item in value:
            yield from _describe(item, seen)
    else:
        yield repr(value)


def _globals_read(function: FunctionType) -> dict[str, Any]:
    """The globals that a function names, including those it reaches as `module.name` within its own package."""
    names = _names_in(function.__code__)
    package = function.__module__.partition(".")[0]
    found, namespaces = {}, [function.__globals__]
    while namespaces:
        namespace = namespaces.pop()
        for name in names & namespace.keys():
            key, value = f"{namespace['__name__']}.{name}", namespace[name]
            if key not in found and isinstance(value, ModuleType) and value.__name__.partition(".")[0] == package:
                namespaces.append(vars(value))
            found[key] = value
    return found


def _names_in(code: CodeType) -> set[str]:
    """The global and attribute names in `code` and in the functions defined inside it."""
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*map(_names_in, inner))
