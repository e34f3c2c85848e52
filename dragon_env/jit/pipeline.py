"""A compiler that optimises each piece of code as few times as it can.

Left alone, Numba optimises every helper in full and makes machine code of it, and then does both again in
each function that inlines it. Here a small helper is only tidied before it is inlined. A large one is
optimised once and then called, as a call costs little beside its work. Only kernels become machine code.

This rests on Numba's private classes. It only saves time, so Numba's own compiler takes over where any name
in `_used_names` is missing, as before Numba 0.62. `DRAGON_QUICK_COMPILER=0` does the same.
"""

import dis
import gc
import types
from collections.abc import Iterator
from typing import Any

from llvmlite import binding as llvm
from numba import config
from numba.core.codegen import JITCodeLibrary, RuntimeLinker
from numba.core.compiler import Compiler
from numba.core.runtime import rtsys

_MOST_LINES_INLINED = 1500  # of LLVM's code. At 700, a step of the batch is some 5% slower.
# Numba's passes for what our kernels do without, such as `with`, `literal_unroll` and sums of arrays.
_NEEDLESS_PASSES = {
    *("with_lifting", "inline_closure_likes", "make_function_op_code_to_jit_function", "inline_inlinables"),
    *("find_literally", "literal_unroll", "LiteralPropagation", "rewrite_semantic_constants"),
    *("inline_overloads", "nopython_rewrites", "dump_parfor_diagnostics"),
}


class _Library(JITCodeLibrary):
    """The LLVM code of one function."""

    _final_module: Any

    def __init__(self, codegen: Any, function: Any) -> None:
        super().__init__(codegen, function.__qualname__)
        self._function = function
        self._inlined: dict[_HelperLibrary, None] = {}
        self.called: dict[_HelperLibrary, None] = {}
        """The large helpers that it reaches, each after those that it calls."""

    def add_linking_library(self, library: Any) -> None:
        if not isinstance(library, _HelperLibrary):
            super().add_linking_library(library)
            return
        self.called |= library.called
        (self.called if library.is_large else self._inlined)[library] = None

    def _optimize_functions(self, module: Any) -> None:
        """Numba's first round of passes does nothing that the later ones do not."""
        module.data_layout = self.codegen._data_layout

    def _pass_builder(self) -> Any:
        # Level 3 and interleaved loops give more code, and no more speed.
        options = llvm.create_pipeline_tuning_options(speed_level=min(config.OPT, 2))
        options.loop_vectorization, options.slp_vectorization = config.LOOP_VECTORIZE, config.SLP_VECTORIZE
        options.loop_interleaving = False
        return llvm.create_pass_builder(self.codegen._tm, options)

    def _optimize_fully(self) -> None:
        builder = self._pass_builder()
        builder.getModulePassManager().run(self._final_module, builder)

    def _link_inlined(self) -> None:
        for helper in self._inlined:
            self._final_module.link_in(helper.code, preserve=True)

    def _link_called(self, module: Any) -> None:
        for helper in reversed(self.called):
            module.link_in(helper.code, preserve=True)


class _KernelLibrary(_Library):
    def _optimize_final_module(self) -> None:
        self._link_inlined()
        self._optimize_fully()
        self._link_called(self._final_module)
        # A kernel that another process cached may use the same name for other code.
        symbols = {helper.symbol for helper in self.called}
        for function in self._final_module.functions:
            if function.name in symbols:
                function.linkage = "internal"
        passes = llvm.create_new_module_pass_manager()
        passes.add_constant_merge_pass()  # each helper brings its own copy of the tables that it reads
        passes.run(self._final_module, self._pass_builder())


class _HelperLibrary(_Library):
    def add_linking_library(self, library: Any) -> None:
        if library is not rtsys.library:  # the kernel brings Numba's runtime
            super().add_linking_library(library)

    def _optimize_final_module(self) -> None:
        function = next(one for one in self._final_module.functions if not one.is_declaration)
        self._link_inlined()
        passes, builder = llvm.create_new_module_pass_manager(), self._pass_builder()
        passes.add_always_inliner_pass()
        passes.add_global_dead_code_eliminate_pass()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(self._final_module, builder)
        code = str(function)
        # Helpers that call each other in a circle do so by address, and so need machine code of their own.
        self._in_circle = RuntimeLinker.PREFIX in code
        self.symbol = function.name
        self.is_large = code.count("\n") > _MOST_LINES_INLINED and not self._in_circle
        if self.is_large or self._in_circle:
            self._optimize_fully()
        elif any(step.opname == "FOR_ITER" for step in dis.get_instructions(self._function)):
            builder.getFunctionPassManager().run(function, builder)  # unrolls short loops, once for all

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True
        self.code = super()._get_module_for_linking()
        if self._in_circle:
            self._link_called(self._final_module)
            super()._finalize_final_module()
            return
        # Numba needs only a place to store the Python objects that the code refers to.
        places = [str(one) for one in self._final_module.global_variables if "NumbaEnv" in one.name]
        self._final_module = llvm.parse_assembly(
            "\n".join([str(self.codegen._create_empty_module("")), *places])
        )
        self.codegen._add_module(self._final_module)

    def _get_module_for_linking(self) -> Any:
        """All that a user's own `numba.njit` function needs to call this helper."""
        self._link_called(module := self.code.clone())
        return module


def _used_names(compiler: Any) -> Iterator[tuple[Any, str]]:
    """Each object of Numba or llvmlite that this file uses, with the names used. A test keeps it whole."""
    yield Compiler, "compile_extra define_pipelines"
    yield compiler.state, "flags library targetctx"
    yield compiler.state.flags, "no_cpython_wrapper"
    for pipeline in Compiler.define_pipelines(compiler):
        yield from ((one[0], "name") for one in pipeline.passes)
    yield config, "OPT LOOP_VECTORIZE SLP_VECTORIZE"
    yield RuntimeLinker, "PREFIX"
    yield rtsys, "library"
    yield (codegen := compiler.state.targetctx.codegen()), "_add_module _create_empty_module _data_layout _tm"
    library = JITCodeLibrary(codegen, "probe")
    yield library, "add_linking_library codegen enable_object_caching _final_module _finalized"
    yield library, "_optimize_functions _optimize_final_module _get_module_for_linking"
    yield library, "_finalize_final_module _finalize_dynamic_globals"
    yield llvm, "parse_assembly"
    yield llvm.ModuleRef, "clone data_layout functions global_variables link_in"
    yield llvm.ValueRef, "is_declaration linkage name"
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    yield options, "loop_interleaving loop_vectorization slp_vectorization"
    yield llvm.create_pass_builder(codegen._tm, options), "getFunctionPassManager getModulePassManager"
    passes = llvm.create_new_module_pass_manager()
    yield passes, "run add_always_inliner_pass add_constant_merge_pass add_global_dead_code_eliminate_pass"
    yield passes, "add_instruction_combine_pass add_simplify_cfg_pass add_sroa_pass"


def _has_all_names(compiler: Any) -> bool:
    try:
        return all(hasattr(owner, name) for owner, names in _used_names(compiler) for name in names.split())
    except (AttributeError, TypeError):  # a name on the way to an object is gone, or takes other arguments
        return False


class QuickCompiler(Compiler):
    _is_supported: bool | None = None  # found at the first compile, so that a warm start pays nothing
    _needless: Any = ()

    def define_pipelines(self) -> Any:
        pipelines = super().define_pipelines()
        if self._needless:
            for pipeline in pipelines:
                pipeline.passes = [one for one in pipeline.passes if one[0].name() not in self._needless]
        return pipelines

    def compile_extra(self, function: Any) -> Any:
        if QuickCompiler._is_supported is None:
            QuickCompiler._is_supported = _has_all_names(self)
        if not QuickCompiler._is_supported:
            return super().compile_extra(function)
        has_inner = any(isinstance(value, types.CodeType) for value in function.__code__.co_consts)
        if str(function.__module__).startswith("dragon_env.") and not has_inner:
            self._needless = _NEEDLESS_PASSES
        kind = _HelperLibrary if self.state.flags.no_cpython_wrapper else _KernelLibrary
        self.state.library = kind(self.state.targetctx.codegen(), function)
        self.state.library.enable_object_caching()
        # The compiler makes millions of objects, which the collector would walk again and again.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()
