"""Functions that exist as machine code only inside the compiled functions that call them.

Numba optimises each function and makes machine code of it, and then does both again inside every caller, and every
caller's caller. A *part* is only translated, and is inlined into its caller. That halves the time to compile a nest of
functions. It also leaves one copy of the arithmetic, so that a fresh process and a cached one round alike.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from numba.core import compiler, types
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.types.misc import VarArg, unliteral
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin


class _Unfinished(JITCodeLibrary):
    """LLVM code that is left as it was translated, for the library that links it to optimise and emit."""

    def _optimize_functions(self, ll_module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def register(name: Callable[..., Any], function: Callable[..., Any], options: dict[str, Any]) -> None:
    """Inline `function` wherever compiled code calls `name`. `options` are those of `numba.njit`."""

    @cache
    def translated(argument_types: tuple[Any, ...]) -> Any:
        flags = compiler.Flags()
        cpu_target.options.parse_as_flags(flags, options | {"nopython": True, "forceinline": True})
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.noalias = True
        typing, target = cpu_target.typing_context, cpu_target.target_context
        library = _Unfinished(target.codegen(), function.__qualname__)
        return compiler.compile_extra(typing, target, function, argument_types, None, flags, {}, library)

    class Typing(AbstractTemplate):
        key = name

        def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            return None if keywords else translated(tuple(map(unliteral, arguments))).signature

    infer_global(name, types.Function(Typing))

    @lower_builtin(name, VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        part = translated(signature.args)
        context.add_linking_libs([part.library])
        return context.call_internal(builder, part.fndesc, signature, arguments)
