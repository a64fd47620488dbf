import sys

import click

lazy from reelset.builder import checkup


@click.command()
def doctor() -> None:
    """Say what this machine lacks, and how to get it."""
    findings = checkup.doctor()
    for finding in findings:
        mark = "ok" if finding.ok else "absent" if finding.optional else "MISSING"
        click.echo(
            f"{mark:<8}{finding.subject}: {finding.detail}" + (f"\n{'':<8}{finding.remedy}" if finding.remedy else "")
        )
    sys.exit(0 if all(finding.ok or finding.optional for finding in findings) else 1)
