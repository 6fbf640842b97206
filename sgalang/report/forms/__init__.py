"""The forms that experts fill in: a web page and a workbook."""
