"""Checks a frame before it is committed."""

from dataclasses import dataclass

import polars as pl

from tweetstock_dagster.engine.quality.contract_rules import contract_rules, cutoff_rule
from tweetstock_dagster.engine.quality.screening import unexpected_rows
from tweetstock_dagster.lake.contract import Contract
from tweetstock_dagster.lake.rule import Probe, Rule, never
from tweetstock_dagster.lake.store import Lake

SHOWN_CHARACTERS = 60


@dataclass(frozen=True)
class Fault:
    """The rows that failed a probe, as `row`, `key` (ticker or model), `day` and `detail`."""

    probe: Probe
    rows: pl.DataFrame


@dataclass(frozen=True)
class Check:
    """A rule's outcome."""

    rule: Rule
    faults: tuple[Fault, ...] = ()

    @property
    def name(self) -> str:
        return self.rule.name

    @property
    def blocking(self) -> bool:
        return self.rule.blocking

    @property
    def passed(self) -> bool:
        return not self.faults

    @property
    def detail(self) -> str:
        return " ".join(summary(len(f.rows), f.rows["detail"][0]) for f in self.faults)


@dataclass(frozen=True)
class Validation:
    """The rows that may be committed if no blocking check failed, and every check's outcome."""

    frame: pl.DataFrame
    checks: list[Check]


def summary(bad_rows: int, first: str) -> str:
    return f"1 row: {first}." if bad_rows == 1 else f"{bad_rows:,} rows, such as: {first}."


def declared(contract: Contract) -> list[Rule]:
    """The table's checks, each with its `name`, `description` and `blocking`."""
    return [*contract_rules(contract), *cutoff_rule(contract), *contract.rules]


def rule_of_test(name: str) -> Rule:
    return Rule(name, "A SQL test.", (never("selected", pl.lit(False)),), blocking=True)


def of_test(name: str, wrong_rows: pl.DataFrame | None) -> Check:
    """The outcome of a SQL test, from the rows that it selected."""
    rule = rule_of_test(name)
    if wrong_rows is None:
        return Check(rule)

    def place(column: str, dtype: type[pl.DataType]) -> pl.Expr:
        return pl.col(column) if wrong_rows.schema.get(column) == dtype else pl.lit(None, dtype)

    facts = (
        ", ".join(f"{column}={value}" for column, value in row.items())
        for row in wrong_rows.iter_rows(named=True)
    )
    rows = wrong_rows.select(
        key=place("ticker", pl.String),
        day=place("session", pl.Date),
        detail=pl.Series([f"selected by the test ({text})" for text in facts]),
    )
    return Check(rule, (Fault(rule.probes[0], rows),))


def validate(lake: Lake, contract: Contract, frame: pl.DataFrame) -> Validation:
    """Sets aside the rows that a quarantine rule finds, then checks the rest. Writes nothing."""
    rules = declared(contract)
    absent = [column for column in contract.columns if column.name not in frame.columns]
    rows = frame.with_columns(pl.lit(None, column.dtype).alias(column.name) for column in absent)

    faults = _faults(lake, contract, rows, [rule for rule in rules if rule.quarantine])
    if faults:
        set_aside = pl.concat([fault.rows["row"] for fault in faults.values()])
        keep = ~pl.int_range(pl.len()).is_in(set_aside.implode())
        frame, rows = frame.filter(keep), rows.filter(keep)
    faults |= _faults(lake, contract, rows, [rule for rule in rules if not rule.quarantine])

    checks = [
        Check(rule, tuple(faults[p.column] for p in rule.probes if p.column in faults))
        for rule in rules
    ]
    return Validation(frame, checks)


def _faults(
    lake: Lake, contract: Contract, frame: pl.DataFrame, rules: list[Rule]
) -> dict[str, Fault]:
    probes = {probe.column: probe for rule in rules for probe in rule.probes}
    if frame.is_empty() or not probes:
        return {}
    columns = frame.select(probe.expression(lake, frame) for probe in probes.values())
    unexpected = unexpected_rows(columns, list(probes.values()))
    faults = {}
    for column, positions in unexpected.items():
        probe, rows, values = probes[column], frame, columns[column]
        if probe.absent_rows:
            rows = probe.absent_rows(lake, frame)
            values, positions = pl.repeat(True, len(rows), eager=True), list(range(len(rows)))
        faults[column] = describe(contract, probe, rows, values, positions)
    return faults


def describe(
    contract: Contract, probe: Probe, frame: pl.DataFrame, values: pl.Series, positions: list[int]
) -> Fault:
    """Says where the rows at `positions` are, and what is wrong with each."""
    names = dict.fromkeys((*contract.key, *probe.shown))
    facts = [pl.format(f"{name}={{}}", _text(name, frame.schema[name])) for name in names]
    finding = pl.lit(probe.column)
    if probe.expectation == "expect_column_values_to_be_unique":
        finding = pl.lit("repeated key")
    elif values.dtype != pl.Boolean:
        finding = pl.format("{} is {}", finding, pl.lit(values.gather(positions)))
    key = "model" if contract.files_by == "model" else "ticker"
    day = contract.dated_by or "session"
    rows = frame[positions].select(
        row=pl.Series(positions, dtype=pl.Int64),
        key=pl.col(key) if key in frame.columns else pl.lit(None, pl.String),
        day=pl.col(day).cast(pl.Date) if day in frame.columns else pl.lit(None, pl.Date),
        detail=pl.format("{} ({})", finding, pl.concat_str(facts, separator=", ")),
    )
    return Fault(probe, rows)


def _text(name: str, dtype: pl.DataType) -> pl.Expr:
    values = pl.col(name)
    text = pl.when(values.is_not_null()).then(pl.lit("[...]")) if dtype.is_nested() else values
    return text.cast(pl.String).str.head(SHOWN_CHARACTERS).fill_null("null")
