"""The screens and dialogs behind the push screen and the audit trail."""
