from .from_model import counterfactual_bounds as counterfactual_bounds
from .from_model import credal_network as credal_network
from .network import CredalNetwork as CredalNetwork
