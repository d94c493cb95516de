import pytest

from medgloss.readers.tables import read_table


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_typed_table_may_leave_out_its_last_cells(source, separator):
    typed = source("name,action,id\ncold,block\nheat,block\nMS,pin,D1\n".replace(",", separator))
    (strict,) = read_table(typed, expected=["name", "action"])
    (lenient,) = read_table(typed, expected=["name", "action"], short_rows=True)
    assert (len(strict.rejects), len(lenient.rejects)) == (2, 0)
    assert lenient.rows.rows() == [("cold", "block", None), ("heat", "block", None), ("MS", "pin", "D1")]
