"""Results as sentences, tables, fields, figures and pages."""
