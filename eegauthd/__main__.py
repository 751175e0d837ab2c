from eegauthd.cli.main import main

main()
