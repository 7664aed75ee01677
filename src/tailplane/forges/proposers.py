"""From a repository on a forge to its pull requests."""

from tailplane.facts.errors import ServiceError
from tailplane.forges.git.sites import Hosted
from tailplane.forges.gitea.proposals import GiteaProposals
from tailplane.forges.github.posting import GitHubProposals
from tailplane.forges.gitlab.posting import GitLabProposals
from tailplane.forges.proposing import Proposals


def proposals_at(hosted: Hosted) -> Proposals:
    if not hosted.token:
        raise ServiceError(
            f"Proposing a change to {hosted.project} needs a token; set {hosted.variable} to one with {hosted.access}."
        )
    match hosted.forge:
        case "github":
            return GitHubProposals(hosted)
        case "gitlab":
            return GitLabProposals(hosted)
        case "gitea":
            return GiteaProposals(hosted)
