//! The causes that the ranking names. Only its first suspect is reported, and only when that stands out.

use super::Declaration;
use crate::{finding::Finding, ranking::Fault, snapshot::Snapshot, steps};

pub const CAUSES: &[Declaration] = &[
    Declaration::new(
        "container.cpu_saturated",
        "A container uses all the CPU that its limit allows.",
        "Use rose well above its baseline to near the limit, and the service's calls slowed within two minutes of that, by enough to account for the subject's.",
        |snapshot| best(snapshot, Fault::CpuSaturated),
    )
    .ranked(),
    Declaration::new(
        "container.cpu_throttled",
        "A container is held back by its CPU limit.",
        "Throttling rose well above its baseline, and the service's calls slowed within two minutes of that, by enough to account for the subject's.",
        |snapshot| best(snapshot, Fault::CpuThrottled),
    )
    .ranked(),
    Declaration::new(
        "network.delay",
        "Calls to or from a service lose time on the way.",
        "Time lost between client and server spans on its links with two other services, enough to account for the subject's slow calls, while its own time and CPU stayed as usual.",
        |snapshot| best(snapshot, Fault::NetworkDelay),
    )
    .ranked(),
    suspected(
        "network.packet_loss",
        "A service's packets are lost.",
        "Its retransmitted or dropped packets rose well above their baseline.",
        |snapshot| best(snapshot, Fault::PacketLoss),
    ),
    suspected(
        "node.network_delay",
        "Traffic to and from a node is delayed.",
        "Services on this node alone, which do not call each other, began to wait together.",
        |snapshot| best(snapshot, Fault::NodeDelay),
    ),
    suspected(
        "node.packet_loss",
        "A node loses packets.",
        "Its retransmitted or dropped packets rose while a service on it, or a caller of one, slowed.",
        |snapshot| best(snapshot, Fault::NodePacketLoss),
    ),
    suspected(
        "app.slow",
        "A service is slow by itself.",
        "Its own time in spans rose, or its latency rose by much more than that of anything it calls.",
        |snapshot| best(snapshot, Fault::Slow),
    ),
    suspected(
        "app.exception",
        "A service fails requests by itself.",
        "A marked rise in its errors, a new error in its spans, or one in its log while a caller stops short, with none in what it calls.",
        |snapshot| best(snapshot, Fault::Exception),
    ),
    suspected(
        "app.wrong_result",
        "A service answers without doing its usual work.",
        "Calls, spans or events that an operation usually has went missing, with no error.",
        |snapshot| best(snapshot, Fault::WrongResult),
    ),
    suspected(
        "other",
        "Something stands out that no other cause describes.",
        "A marked change in one service's telemetry at the time of the symptom.",
        |snapshot| best(snapshot, Fault::Other),
    ),
];

const fn suspected(
    id: &'static str,
    meaning: &'static str,
    needs: &'static str,
    proof: super::Proof,
) -> Declaration {
    Declaration::new(id, meaning, needs, proof).ranked().at_most_suspected()
}

fn best<'a>(snapshot: &'a Snapshot<'a>, wanted: Fault) -> Vec<Finding> {
    let best = snapshot.ranking().best.iter().filter(|(fault, _)| *fault == wanted);
    best.map(|(fault, finding)| with_steps(snapshot, *fault, finding.clone())).collect()
}

fn with_steps<'a>(snapshot: &'a Snapshot<'a>, fault: Fault, finding: Finding) -> Finding {
    let subject = finding.subject.clone();
    let advice = match fault {
        Fault::CpuSaturated | Fault::CpuThrottled => {
            "If its traffic grew, add replicas or raise the CPU limit; if not, profile it to see what is spinning"
        }
        Fault::NetworkDelay | Fault::PacketLoss => {
            "Time a connection to its pod from another, and check its traffic shaping, proxy and connection pools"
        }
        Fault::NodeDelay | Fault::NodePacketLoss => {
            "Check the node's interface errors and queueing rules; drain it if they cannot be put right"
        }
        Fault::Slow => "Open one of its slow traces or take a profile, to see where the time goes",
        Fault::Exception | Fault::WrongResult | Fault::Other => {
            "Compare a request from after the onset with one from before"
        }
    };
    let finding = finding.step(steps::advice(advice));
    match snapshot.find(&subject) {
        Some(_) if subject.kind == "Node" => {
            finding.step(steps::describe("See the node's conditions and pods", &subject))
        }
        Some(_) => {
            let arguments = ["--all-containers", "--tail=100"];
            finding.touches("containers").step(steps::on_object(
                "Read its latest output",
                &["logs"],
                &subject,
                &arguments,
            ))
        }
        None => finding,
    }
}
