"""An analysis on disk: report, figures, tables and draws."""
