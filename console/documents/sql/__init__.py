"""What custom SQL and initial SQL read."""

from console.documents.sql.analysis import analyse
from console.documents.sql.model import PARAMETER_TABLE, Analysis, TablePath

__all__ = ["PARAMETER_TABLE", "Analysis", "TablePath", "analyse"]
