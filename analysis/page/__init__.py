"""The report and the audit as pages that need nothing but a browser."""
