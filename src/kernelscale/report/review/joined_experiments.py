"""Find sentences and claims that read two experiments whose parameters differ without a `difference` call.

The analysis is static: it follows `results.NAME`, `finding` and `derived` through assignments, loops and the
page's own macros. It does not resolve an experiment name that is held in a variable.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import combinations

from jinja2 import nodes

from kernelscale.report.presentation import Presentation
from kernelscale.report.results import MissingResult, Results
from kernelscale.report.review.hardcoded_numbers import JINJA_ENVIRONMENT
from kernelscale.report.tracing import trace_reads

# These parameters set the sample size. They change an interval's width, not the measured quantity.
SAMPLE_SIZE_PATTERN = re.compile(r"(\w+_)?(seeds|repeats|seed_count|repeat_count)|budget_seconds")
# In the flattened template, each expression is replaced by its index between two NUL characters.
PLACEHOLDER_PATTERN = r"\0(\d+)\0"
# A period with any `require` calls after it, a blank line, or the start of a row, item, heading or field.
SENTENCE_END_PATTERN = re.compile(
    r"[.!?][)*_”»]*(?:\0\d+\0)*(?=\s)|\n\s*\n|\n(?=\s*(?:[|#]|[-*] |(?:says|documented|ours|criterion):))"
)
type Declaration = tuple[frozenset[str], str]


@dataclass
class Expression:
    line: int
    experiments: set[str] = field(default_factory=set)
    # Each is a pair of experiments and a parameter name.
    declarations: set[Declaration] = field(default_factory=set)


@dataclass(frozen=True)
class UndeclaredDifference:
    line: int
    experiments: tuple[str, str]
    parameters: tuple[str, ...]


def find_undeclared_differences(
    template: str, results: Results, presentation: Presentation
) -> list[UndeclaredDifference]:
    analyzer = _TemplateAnalyzer(results, presentation)
    analyzer.check_sentences(analyzer.flatten_nodes(JINJA_ENVIRONMENT.parse(template).body), set())
    return sorted(analyzer.differences, key=lambda difference: (difference.line, difference.experiments))


class _TemplateAnalyzer:
    def __init__(self, results: Results, presentation: Presentation) -> None:
        self.results, self.presentation = results, presentation
        self.variables: dict[str, set[str]] = {}
        self.expressions: list[Expression] = []
        self.differences: set[UndeclaredDifference] = set()

    def flatten_nodes(self, body: list[nodes.Node]) -> str:
        return "".join(map(self._flatten_node, body))

    def check_sentences(self, text: str, declarations: set[Declaration]) -> None:
        for sentence in SENTENCE_END_PATTERN.sub(lambda match: match[0] + "\f", text).split("\f"):
            self._check_expressions(self._get_expressions(sentence), declarations)

    def _flatten_node(self, node: nodes.Node) -> str:
        match node:
            case nodes.TemplateData():
                return node.data
            case nodes.Expr():
                self.expressions.append(
                    Expression(node.lineno, self._find_experiments(node), _get_declarations(node))
                )
                return f"\0{len(self.expressions) - 1}\0"
            case nodes.Assign():
                self._bind_target(node.target, node.node)
                return ""
            case nodes.For():
                self._bind_target(node.target, node.iter)
                return self.flatten_nodes(node.body + node.else_)
            case nodes.If():
                return self.flatten_nodes([*node.body, *node.elif_, *node.else_])
            case nodes.Macro():
                self.variables[node.name] = self._find_experiments(node)
                return ""
            case nodes.CallBlock(
                call=nodes.Call(node=nodes.Name(name="claim"), args=[nodes.Const(value=id), *_])
            ):
                self._check_claim(node, id)
                return "\n\n"
            case nodes.CallBlock():
                return self.flatten_nodes([*node.call.args, *node.body]) + "\n\n"
        return self.flatten_nodes(list(node.iter_child_nodes()))

    def _check_claim(self, node: nodes.CallBlock, claim_id: str) -> None:
        experiments = self._trace_declaration("finding", claim_id)
        self.variables |= {argument.name: experiments for argument in node.args}
        text = self.flatten_nodes(node.body)
        declarations = {
            item for expression in self._get_expressions(text) for item in expression.declarations
        }
        self._check_expressions([Expression(node.lineno, experiments)], declarations)
        # The differences among the claim's own experiments are reported once, at its first line.
        declarations |= {
            (frozenset(pair), name)
            for pair in combinations(experiments, 2)
            for name in self.results[pair[0]].parameters
        }
        self.check_sentences(text, declarations)

    def _get_expressions(self, text: str) -> list[Expression]:
        return [self.expressions[int(index)] for index in re.findall(PLACEHOLDER_PATTERN, text)]

    def _check_expressions(self, expressions: list[Expression], declarations: set[Declaration]) -> None:
        declarations = declarations.union(*(expression.declarations for expression in expressions))
        experiments = {name for expression in expressions for name in expression.experiments}
        for pair in combinations(sorted(experiments & self.results.keys()), 2):
            first_parameters, second_parameters = (self.results[name].parameters for name in pair)
            if names := tuple(
                name
                for name in sorted(first_parameters.keys() & second_parameters.keys())
                if first_parameters[name] != second_parameters[name]
                and not SAMPLE_SIZE_PATTERN.fullmatch(name)
                and (frozenset(pair), name) not in declarations
            ):
                self.differences.add(UndeclaredDifference(expressions[0].line, pair, names))

    def _bind_target(self, target: nodes.Node, value: nodes.Node) -> None:
        if isinstance(target, nodes.Tuple):
            values = value.items if isinstance(value, nodes.Tuple) else []
            for index, item in enumerate(target.items):
                self._bind_target(item, values[index] if len(values) == len(target.items) else value)
        elif isinstance(target, nodes.Name):
            self.variables[target.name] = self._find_experiments(value)

    def _find_experiments(self, node: nodes.Node) -> set[str]:
        match node:
            case (
                nodes.Getattr(node=nodes.Name(name="results"), attr=name)
                | nodes.Getitem(node=nodes.Name(name="results"), arg=nodes.Const(value=name))
            ):
                return {name}
            case nodes.Call(
                node=nodes.Name(name="finding" | "derived" as kind), args=[nodes.Const(value=name)]
            ):
                return self._trace_declaration(kind, name)
            case nodes.Name(ctx="load"):
                return self.variables.get(node.name, set())
        return {name for child in node.iter_child_nodes() for name in self._find_experiments(child)}

    def _trace_declaration(self, kind: str, name: str) -> set[str]:
        try:
            function: Callable[[Results], object] = (
                self.presentation.claims[name].evaluate
                if kind == "finding"
                else self.presentation.values[name].derive
            )
            return set(trace_reads(function, self.results).experiments)
        # Rendering reports both exceptions, unless the call is in a branch that is not taken.
        except KeyError, MissingResult:
            return set()


def _get_declarations(node: nodes.Node) -> set[Declaration]:
    match node:
        case nodes.Call(node=nodes.Name(name="difference"), args=arguments):
            names = [argument.value for argument in arguments if isinstance(argument, nodes.Const)]
            return {(frozenset(names[:2]), name) for name in names[2:]}
    return set()
