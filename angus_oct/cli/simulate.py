"""Write simulated volumes with exact labels, as a dataset to train on or to try the other commands with."""

from argparse import ArgumentParser, Namespace

from angus_oct.cli.options import add_output


def add_arguments(parser: ArgumentParser) -> None:
    add_output(parser)
    parser.add_argument("--patients", type=int, default=4, metavar="N", help="one volume each (default: 4)")
    parser.add_argument("--vendor", default="spectralis", help="spectralis (default), cirrus or topcon")
    parser.add_argument("--disease", default="mixed", help="mixed (default), dme, wet-amd, dry-amd, csc or healthy")
    parser.add_argument(
        "--classes",
        nargs="+",
        default=["irf", "srf", "ped"],
        metavar="NAME",
        help="lesions to label, as values from 1: irf, srf and ped (default), shrm, hrf, pseudodrusen, drusen",
    )
    parser.add_argument(
        "--shape",
        type=int,
        nargs=3,
        metavar=("LATERAL", "AXIAL", "BSCANS"),
        help="pixels over the vendor's field of view (default: the vendor's own)",
    )
    parser.add_argument("--layout", choices=["csv", "retouch"], default="csv", help="kind of dataset (default: csv)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="decides the eyes (default: 0)")
    parser.add_argument("--device", default="cpu", metavar="D", help="torch device (default: cpu)")


def run(args: Namespace) -> int:
    from angus_oct.simulate import write_simulated_dataset

    dataset = write_simulated_dataset(
        args.output,
        patients=args.patients,
        vendor=args.vendor,
        shape=args.shape and tuple(args.shape),
        disease=args.disease,
        classes=args.classes,
        layout=args.layout,
        seed=args.seed,
        device=args.device,
    )
    print(f"Wrote {dataset}")
    return 0
