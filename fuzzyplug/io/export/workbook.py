"""Print a program as a workbook of live formulas, in functions that Excel and LibreOffice share."""

from collections.abc import Iterable
from math import ceil
from pathlib import Path
from textwrap import wrap
from typing import Any

from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter

from fuzzyplug.errors import SettingError
from fuzzyplug.estimators.expression import (
    Element,
    Expression,
    Operation,
    Parameter,
    Selection,
    Stack,
    Variable,
)
from fuzzyplug.io.export import program as reasons
from fuzzyplug.io.export.description import Description
from fuzzyplug.io.export.printer import COMPARISON, OPERATORS, PRECEDENCE, Printer
from fuzzyplug.io.export.program import Program, iterate_nodes

SAMPLE_COUNT = 96
INPUT_ROW_COUNT = 250_000  # the transcripts of a human annotation
MAX_ROW_COUNT = 6000  # of the calculation; at 96 formulas each, the file is then about 10 MB
MAX_FORMULA_LENGTH = 8192  # Excel's limit
# Whole rows, read with INDEX: deleting, cutting or sorting cells of the input breaks no formula.
INPUT = f"Input!$1:${INPUT_ROW_COUNT}"
NAME_ROW, PROBLEM_ROW, FIRST_GENE_ROW = 1, 2, 4  # of the calculation sheet
TEXT_WIDTH, LINE_HEIGHT = 84, 15  # in characters and in points
MAX_CELL_LENGTH = 1500  # of wrapped text, since a row is at most 409 points high
COLUMN_WIDTH = 12
BOLD, HEADER_FILL = Font("Calibri", 11, bold=True), PatternFill("solid", start_color="DDEBF7")
INSTRUCTIONS = (
    "For research use only. The workbook has formulas and no macros. If Excel opens it in "
    "Protected View, choose Enable Editing.",
    f"1. On the sheet Input, enter up to {SAMPLE_COUNT} samples, one in each column from B, with "
    "its name in row 1. The gene ids in column A may be in any order, and other genes are ignored.",
    "2. Enter the values as they were measured, on the scale that is stated below. Leave a missing "
    "value empty. A gene whose whole row is empty counts as absent, unless you enter =NA().",
    "3. Read the sheet Results. Rules has the rules in words, and Calculation has every step, "
    "with #N/A for a missing value.",
)
_SAME_NAME = ("sqrt", "exp", "log10", "sin", "cos", "tanh", "sum", "max", "min")
_LOGICAL = ("isnan", "bitwise_and", "bitwise_or")


class FormulaPrinter(Printer):
    """Each variable is a block of rows, with its parameters and then a column for each sample.

    A formula is printed for the element ``index`` of a block, with "@" for the sample's column.
    """

    missing_value = "NA()"
    operators = OPERATORS | {"equal": "=", "not_equal": "<>"}
    templates = {  # noqa: RUF012
        **{name: f"{name.upper()}({{0}})" for name in _SAME_NAME},
        "negative": "-{atoms[0]}",
        "power": "POWER({0},{1})",
        "square": "SUMSQ({0})",  # POWER gives an error on underflow in LibreOffice
        "reciprocal": "1/{atoms[0]}",
        "absolute": "ABS({0})",
        "log": "LN({0})",
        "log2": "LOG({0},2)",
        "arcsinh": "ASINH({0})",
        "sinc": "IF({atoms[0]}=0,1,SIN(PI()*{atoms[0]})/(PI()*{atoms[0]}))",
        "minimum": "MIN({0},{1})",
        "maximum": "MAX({0},{1})",
        "clip": "MIN(MAX({0},{1}),{2})",
        "round": "ROUND({0},{1})",
        "where": "IF({0},{1},{2})",
        "isnan": "ISNA({0})",
        "bitwise_and": "AND({0},{1})",
        "bitwise_or": "OR({0},{1})",
        "prod": "PRODUCT({0})",
        "argmax": "MATCH(MAX({0}),{0},0)",
    }

    def __init__(self, program: Program) -> None:
        self.variables, self.index = program.list_variables(), 0
        self.rows = {id(program.input): FIRST_GENE_ROW}
        self.row_count = FIRST_GENE_ROW + len(program.genes) - 1
        for variable in self.variables:
            self.rows[id(variable)] = self.row_count + 2
            self.row_count += 1 + len(variable.labels or [""])
        parameter_count = max(len(_list_parameters(variable)) for variable in self.variables)
        self.first_column = 2 + max(parameter_count, 3)  # the input has three lookup columns
        self.parameter_cells: dict[int, str] = {}

    def format_string(self, text: str) -> str:
        return '"' + text.replace('"', '""').replace("@", '"&CHAR(64)&"') + '"'

    def format_constant(self, value: float | str) -> str:
        text = super().format_constant(value)
        return text if isinstance(value, str) else text.upper()  # Excel writes 1E-08

    def format_vector(self, node: Expression) -> str:
        row = self.rows[id(node)]
        return f"@{row}:@{row + len(node.labels or ['']) - 1}"

    def format_reference(self, node: Expression) -> str:
        match node:
            case Parameter():
                return self.parameter_cells[id(node)]
            case Selection(vector, indices):
                return f"@{self.rows[id(vector)] + indices[self.index]}"
            case Element(vector, position):
                return f"INDEX({self.format_vector(vector)},{self.format_node(position)})"
            case Stack(items):
                return f"({self.format_node(items[self.index])})"
        return f"@{self.rows[id(node)] + (self.index if node.labels else 0)}"

    def format_element(self, variable: Variable, index: int) -> str:
        """Return the formula of one row of ``variable``."""
        row, node = self.rows[id(variable)] + index, variable.definition
        parameters = enumerate(_list_parameters(variable), start=2)
        self.parameter_cells = {id(p): f"${get_column_letter(k)}{row}" for k, p in parameters}
        self.index, name = index, node.name if isinstance(node, Operation) else ""
        if name in _LOGICAL or PRECEDENCE.get(name) == COMPARISON:
            node = node.where(1, 0)  # Excel's SUM ignores logical values
        formula = self.format_node(node)
        if len(formula) > MAX_FORMULA_LENGTH // 2:  # each "@" may become two letters
            raise SettingError(
                f"The formula of {variable.name} is too long for a workbook. Export the model to "
                "R, or split its to_expression method into steps with Expression.named."
            )
        return formula


def write_workbook(program: Program, description: Description, path: Path) -> None:
    """Write the sheets Instructions, Input, Results, Rules and Calculation."""
    printer = FormulaPrinter(program)
    if printer.row_count > MAX_ROW_COUNT:
        raise SettingError(
            f"The model is too large for a workbook: it needs {printer.row_count:,} rows of "
            f"formulas, and the limit is {MAX_ROW_COUNT:,}. Export it to R, or use fewer genes."
        )
    workbook = Workbook()
    workbook.remove(workbook.active)
    instructions = {
        "How to use this workbook": INSTRUCTIONS,
        "Model": [f"{name}: {text}" for name, text in description.facts.items()],
        "Result columns": [f"{name}: {text}" for name, text in description.columns.items()],
        "Quality control": description.limits,
    }
    _write_paragraphs(workbook.create_sheet("Instructions"), instructions)
    _write_input(workbook.create_sheet("Input"), program)
    _write_results(workbook.create_sheet("Results"), program, printer)
    rules = description.rules or ["The model has no rules. Calculation has its weights."]
    _write_paragraphs(workbook.create_sheet("Rules"), {"Rules": rules})
    calculation = workbook.create_sheet("Calculation")
    _write_lookup(calculation, program, printer)
    _write_variables(calculation, printer)
    workbook["Results"].page_setup.orientation = "landscape"
    for sheet in workbook.worksheets:
        sheet.sheet_format.defaultColWidth = COLUMN_WIDTH
        sheet.sheet_properties.pageSetUpPr.fitToPage = sheet is not calculation
        sheet.page_setup.fitToHeight = 0
    workbook.save(path)


def _list_parameters(variable: Variable) -> list[Parameter]:
    nodes = iterate_nodes(variable.definition)
    return list({id(node): node for node in nodes if isinstance(node, Parameter)}.values())


def _write_text(sheet: Any, row: int, column: int, text: str) -> Any:
    """Write ``text`` so that it is never read as a formula, a number or a date."""
    cell = sheet.cell(row, column, ILLEGAL_CHARACTERS_RE.sub(" ", text))
    cell.data_type, cell.quotePrefix = "s", True
    return cell


def _write_header(sheet: Any, row: int, texts: Iterable[str]) -> None:
    for column, text in enumerate(texts, start=1):
        cell = _write_text(sheet, row, column, text) if text else sheet.cell(row, column)
        cell.font, cell.fill = BOLD, HEADER_FILL


def _write_paragraphs(sheet: Any, sections: dict[str, Any]) -> None:
    sheet.column_dimensions["A"].width, sheet.sheet_view.showGridLines = TEXT_WIDTH, False
    row = 1
    for title, paragraphs in sections.items():
        _write_header(sheet, row, [title])
        texts = [text for paragraph in paragraphs for text in wrap(paragraph, MAX_CELL_LENGTH)]
        for row_index, text in enumerate(texts, start=row + 1):
            cell = _write_text(sheet, row_index, 1, text)
            cell.alignment = Alignment(wrap_text=True, vertical="top")
            line_count = ceil(len(text) / (0.9 * TEXT_WIDTH))
            sheet.row_dimensions[row_index].height = LINE_HEIGHT * (line_count + 0.3)
        row += len(texts) + 2
    sheet.print_area = f"A1:B{row}"  # LibreOffice does not scale a single column to the page
    _write_text(sheet, 1, 2, " ")
    sheet.column_dimensions["B"].width = 1


def _write_input(sheet: Any, program: Program) -> None:
    _write_header(sheet, 1, ["gene"])
    sheet.row_dimensions[1].font, sheet.row_dimensions[1].fill = BOLD, HEADER_FILL
    sheet.row_dimensions[1].number_format = "@"
    genes = [gene for gene, flag in zip(program.genes, program.is_used, strict=True) if flag]
    for row, gene in enumerate(genes, start=2):
        _write_text(sheet, row, 1, gene).number_format = "@"
    sheet.column_dimensions["A"].width = max(12, *map(len, genes)) + 4
    sheet.column_dimensions["A"].number_format, sheet.freeze_panes = "@", "B2"


def _write_lookup(sheet: Any, program: Program, printer: FormulaPrinter) -> None:
    """Find each gene's row of the input, and read each sample's name and values."""
    first, last = FIRST_GENE_ROW, FIRST_GENE_ROW + len(program.genes) - 1
    _write_header(
        sheet, NAME_ROW, ["Sample; last row of Input", *[""] * (printer.first_column - 2)]
    )
    column = f"INDEX({INPUT},0,1)"
    sheet["B1"] = f"=SUMPRODUCT(MAX((1-ISBLANK({column}))*ROW({column})))"
    _write_text(sheet, PROBLEM_ROW, 1, "Problem with the input")
    problems = f"D{first}:D{last}"
    sheet["B2"] = f'=IFERROR(INDEX({problems},MATCH(1,INDEX(SIGN(LEN({problems})),0),0)),"")'
    _write_header(sheet, first - 1, ["x: the input", "matches", "row", "problem"])
    ids = f"INDEX({INPUT},1,1):INDEX({INPUT},MAX($B$1,2),1)"
    for row, (gene, is_required) in enumerate(
        zip(program.genes, program.is_required, strict=True), start=first
    ):
        _write_text(sheet, row, 1, gene)
        # EXACT, because MATCH ignores case and reads * and ? as wildcards.
        sheet[f"B{row}"] = f"=SUMPRODUCT(--EXACT({ids},A{row}))"
        sheet[f"C{row}"] = f"=SUMPRODUCT(EXACT({ids},A{row})*ROW({ids}))"
        absent = f'"{reasons.MISSING_GENE}"&A{row}' if is_required else '""'
        sheet[f"D{row}"] = (
            f'=IF(B{row}=0,{absent},IF(B{row}>1,"{reasons.DUPLICATE_GENE}"&A{row},'
            f'IF(COUNTA(INDEX({INPUT},C{row},0))<2,{absent},"")))'
        )
    # A sample's column number in the input is in row 3, above its values.
    for index in range(SAMPLE_COUNT):
        sheet.cell(first - 1, printer.first_column + index, index + 2)
    name, values = f"INDEX({INPUT},1,@$3)", f"@{first}:@{last}"
    # COUNT, because LibreOffice's COUNTA is not 0 for an empty column right of the used ones.
    unnamed = f'IF(COUNT(INDEX({INPUT},0,@$3))>0,"sample "&(@$3-1),"")'
    _write_row(sheet, printer, NAME_ROW, f'IFERROR(IF({name}="",{unnamed},{name}&""),"?")')
    for row in range(first, last + 1):
        cell = f"INDEX({INPUT},$C{row},@$3)"
        value = f'IF(ISNUMBER({cell}),{cell},IF(ISNA({cell}),NA(),IF(ISBLANK({cell}),NA(),"text")))'
        _write_row(sheet, printer, row, f'IF(@$1="","",IF($B{row}=1,{value},NA()))')
    has_text = f'IF(SUMPRODUCT(--ISTEXT({values}))>0,"{reasons.NOT_A_NUMBER}","")'
    problem = f'IF(@$1="","unused",IF($B$2="",{has_text},$B$2))'
    _write_row(sheet, printer, PROBLEM_ROW, problem)


def _write_variables(sheet: Any, printer: FormulaPrinter) -> None:
    for variable in printer.variables:
        first, parameters = printer.rows[id(variable)], _list_parameters(variable)
        titles = [variable.name, *(parameter.name for parameter in parameters)]
        titles += [""] * (printer.first_column - 1 - len(titles))
        _write_header(sheet, first - 1, titles)
        _write_text(sheet, first - 1, printer.first_column, variable.description)
        for index, label in enumerate(variable.labels or [""]):
            _write_text(sheet, row := first + index, 1, label)
            for column, parameter in enumerate(parameters, start=2):
                if isinstance(value := parameter.values[index], str):
                    _write_text(sheet, row, column, str(value))
                else:
                    sheet.cell(row, column, float(value))
            formula = printer.format_element(variable, index)
            _write_row(sheet, printer, row, f'IF(@$2="",{formula},"")')
    sheet.column_dimensions["A"].width, sheet.freeze_panes = 26, "B2"


def _write_row(sheet: Any, printer: FormulaPrinter, row: int, formula: str) -> None:
    for column in range(printer.first_column, printer.first_column + SAMPLE_COUNT):
        sheet.cell(row, column, f"={formula.replace('@', get_column_letter(column))}")


def _write_results(sheet: Any, program: Program, printer: FormulaPrinter) -> None:
    titles = ["sample", *program.results, "imputed", "no_call"]
    _write_header(sheet, 1, titles)
    result_rows = [printer.rows[id(variable)] for variable in program.results.values()]
    imputed_row, no_call_row = (printer.rows[id(v)] for v in (program.imputed, program.no_call))
    reason_column = get_column_letter(len(titles))
    for row in range(2, 2 + SAMPLE_COUNT):
        source = f"Calculation!{get_column_letter(printer.first_column + row - 2)}"
        results = [f"{source}{result_row}" for result_row in result_rows]
        problem, reason = f"{source}{PROBLEM_ROW}", f"{source}{no_call_row}"
        has_error = f"OR({','.join(f'ISERROR({result})' for result in results)})"
        undefined = f'"{reasons.UNDEFINED_RESULT}"'
        reason = f'IF({reason}<>"",{reason},IF({has_error},{undefined},""))'
        formulas = [
            *(f'IF(${reason_column}{row}="",{result},"no call")' for result in results),
            f'IFERROR({source}{imputed_row},"")',
            f'IFERROR(IF({problem}<>"",{problem},{reason}),{undefined})',
        ]
        sheet.cell(row, 1, f"={source}{NAME_ROW}")
        for column, formula in enumerate(formulas, start=2):
            cell = sheet.cell(row, column, f'=IF($A{row}="","",{formula})')
            cell.alignment = Alignment(horizontal="left")
    excess = f"INDEX({INPUT},0,{SAMPLE_COUNT + 2})"
    warning = f'=IF(COUNT({excess})>0,"Only the first {SAMPLE_COUNT} samples are scored.","")'
    sheet.cell(1, len(titles) + 1, warning).font = Font("Calibri", 11, bold=True, color="C00000")
    for column, title in enumerate(titles, start=1):
        width = 36 if title == "no_call" else max(20, len(title) + 2)
        sheet.column_dimensions[get_column_letter(column)].width = width
    highlight = FormulaRule([f'${reason_column}2<>""'], fill=PatternFill(bgColor="FDE9D9"))
    sheet.conditional_formatting.add(f"A2:{reason_column}{SAMPLE_COUNT + 1}", highlight)
    sheet.freeze_panes = "B2"
