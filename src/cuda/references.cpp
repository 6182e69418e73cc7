// Texture and surface references. Each is a variable of a module that holds the handle of an
// object, which is made again whenever a setting changes.
#include "cuda/arrays.h"
#include "cuda/entry.h"
#include "device/module.h"

#include <algorithm>

namespace heddle::cuda {
namespace {

using Kind = ir::Variable::Kind;

struct Reference {
  Kind kind = Kind::Texture;
  uint64_t* variable = nullptr; ///< Null for one from cuTexRefCreate, which no kernel can name.
  std::optional<CUDA_RESOURCE_DESC> memory;
  CUarray_format format = CU_AD_FORMAT_FLOAT;
  unsigned channels = 1;
  CUDA_TEXTURE_DESC sampling{.addressMode = {CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP,
                                             CU_TR_ADDRESS_MODE_CLAMP}};
};

Reference& referenceOf(const void* handle, Kind kind = Kind::Texture) {
  Reference& reference = *lookUp<Reference>(handle);
  require(reference.kind == kind, cudaErrorInvalidResourceHandle);
  return reference;
}

/// Its handle is its variable's address.
void* findReference(CUmodule handle, const char* name, Kind kind) {
  const auto module = lookUp<device::Module>(handle);
  const auto& variables = module->library()->code().variables;
  const auto found = std::ranges::find(variables, std::string_view(&in(name)), &ir::Variable::name);
  require(found != variables.end() && found->kind == kind, cudaErrorSymbolNotFound);
  auto* variable = pointerTo<uint64_t>(module->valueOf(false, found - variables.begin()));
  publishAs(variable, std::make_shared<Reference>(kind, variable),
            {&module->context(), module->library().get()});
  return variable;
}

/// Applies a change, unless that fails. Kernels that were launched before it do not see it.
template <class Change>
void update(Reference& reference, Change change) {
  Reference changed = reference;
  change(changed);
  if (changed.memory && changed.variable) {
    CUDA_RESOURCE_DESC memory = *changed.memory;
    if (memory.resType == CU_RESOURCE_TYPE_LINEAR) {
      memory.res.linear.format = changed.format;
      memory.res.linear.numChannels = changed.channels;
    }
    unsigned long long object = 0;
    changed.kind == Kind::Texture
        ? api::cuTexObjectCreate(&object, &memory, &changed.sampling, nullptr)
        : api::cuSurfObjectCreate(&object, &memory);
    currentContext().drain();
    api::cudaDestroyTextureObject(std::exchange(*changed.variable, object));
  }
  reference = changed;
}

template <class Field, class Value>
void setSampling(CUtexref texture, Field CUDA_TEXTURE_DESC::* field, Value value) {
  update(referenceOf(texture), [&](Reference& reference) { reference.sampling.*field = value; });
}

void bindArray(Reference& reference, CUarray array, const CUDA_RESOURCE_DESC& memory) {
  const device::ArrayShape& shape = lookUp<device::Array>(array)->shape();
  reference.format = driverFormatOf(shape.channels);
  reference.channels = shape.format.channels;
  reference.memory = memory;
}

const auto& boundTo(const Reference& reference, CUresourcetype type) {
  require(reference.memory && reference.memory->resType == type);
  return reference.memory->res;
}

} // namespace

namespace api {

void cuModuleGetTexRef(CUtexref* texture, CUmodule module, const char* name) {
  out(texture) = static_cast<CUtexref>(findReference(module, name, Kind::Texture));
}

void cuModuleGetSurfRef(CUsurfref* surface, CUmodule module, const char* name) {
  out(surface) = static_cast<CUsurfref>(findReference(module, name, Kind::Surface));
}

void cuTexRefCreate(CUtexref* texture) {
  out(texture) = publish<CUtexref>(std::make_shared<Reference>(), {&currentContext()});
}

void cuTexRefDestroy(CUtexref texture) {
  require(!referenceOf(texture).variable, cudaErrorInvalidResourceHandle);
  retire(texture);
}

/// A kernel always has all of its module's references.
void cuParamSetTexRef(CUfunction /*function*/, int /*unit*/, CUtexref texture) {
  referenceOf(texture);
}

void cuTexRefSetAddress_v2(size_t* offset, CUtexref texture, CUdeviceptr address, size_t bytes) {
  const size_t lead = address % system().board().chip.texture.alignment;
  update(referenceOf(texture), [&](Reference& reference) {
    reference.memory = {CU_RESOURCE_TYPE_LINEAR,
                        {.linear = {.devPtr = address - lead, .sizeInBytes = bytes + lead}}};
  });
  setIfAsked(offset, lead);
}

void cuTexRefSetAddress2D_v3(CUtexref texture, const CUDA_ARRAY_DESCRIPTOR* shape,
                             CUdeviceptr address, size_t pitch) {
  update(referenceOf(texture), [&](Reference& reference) {
    reference.format = in(shape).Format;
    reference.channels = shape->NumChannels;
    reference.memory = {CU_RESOURCE_TYPE_PITCH2D,
                        {.pitch2D = {address, shape->Format, shape->NumChannels, shape->Width,
                                     shape->Height, pitch}}};
  });
}

void cuTexRefSetArray(CUtexref texture, CUarray array, unsigned flags) {
  require(flags <= CU_TRSA_OVERRIDE_FORMAT);
  update(referenceOf(texture), [&](Reference& reference) {
    bindArray(reference, array, {CU_RESOURCE_TYPE_ARRAY, {.array = {array}}});
  });
}

void cuTexRefSetMipmappedArray(CUtexref texture, CUmipmappedArray array, unsigned flags) {
  require(flags <= CU_TRSA_OVERRIDE_FORMAT);
  CUarray first = nullptr;
  api::cudaGetMipmappedArrayLevel(reinterpret_cast<cudaArray_t*>(&first),
                                  reinterpret_cast<cudaMipmappedArray_t>(array), 0);
  update(referenceOf(texture), [&](Reference& reference) {
    bindArray(reference, first, {CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, {.mipmap = {array}}});
  });
}

void cuSurfRefSetArray(CUsurfref surface, CUarray array, unsigned flags) {
  require(flags == 0);
  update(referenceOf(surface, Kind::Surface), [&](Reference& reference) {
    bindArray(reference, array, {CU_RESOURCE_TYPE_ARRAY, {.array = {array}}});
  });
}

void cuTexRefSetFormat(CUtexref texture, CUarray_format format, int channels) {
  require(channels == 1 || channels == 2 || channels == 4);
  supportedFormat(channelsOf(format, channels));
  update(referenceOf(texture), [&](Reference& reference) {
    reference.format = format;
    reference.channels = channels;
  });
}

void cuTexRefSetAddressMode(CUtexref texture, int axis, CUaddress_mode mode) {
  require(axis >= 0 && axis < 3 && static_cast<unsigned>(mode) <= CU_TR_ADDRESS_MODE_BORDER);
  update(referenceOf(texture),
         [&](Reference& reference) { reference.sampling.addressMode[axis] = mode; });
}

void cuTexRefSetFilterMode(CUtexref texture, CUfilter_mode mode) {
  require(static_cast<unsigned>(mode) <= CU_TR_FILTER_MODE_LINEAR);
  setSampling(texture, &CUDA_TEXTURE_DESC::filterMode, mode);
}

void cuTexRefSetMipmapFilterMode(CUtexref texture, CUfilter_mode mode) {
  require(static_cast<unsigned>(mode) <= CU_TR_FILTER_MODE_LINEAR);
  setSampling(texture, &CUDA_TEXTURE_DESC::mipmapFilterMode, mode);
}

void cuTexRefSetMipmapLevelBias(CUtexref texture, float bias) {
  setSampling(texture, &CUDA_TEXTURE_DESC::mipmapLevelBias, bias);
}

void cuTexRefSetMipmapLevelClamp(CUtexref texture, float lowest, float highest) {
  setSampling(texture, &CUDA_TEXTURE_DESC::minMipmapLevelClamp, lowest);
  setSampling(texture, &CUDA_TEXTURE_DESC::maxMipmapLevelClamp, highest);
}

void cuTexRefSetMaxAnisotropy(CUtexref texture, unsigned most) {
  setSampling(texture, &CUDA_TEXTURE_DESC::maxAnisotropy, most);
}

void cuTexRefSetFlags(CUtexref texture, unsigned flags) {
  setSampling(texture, &CUDA_TEXTURE_DESC::flags, flags);
}

void cuTexRefSetBorderColor(CUtexref texture, float* colour) {
  update(referenceOf(texture), [&](Reference& reference) {
    std::copy_n(&in(colour), 4, reference.sampling.borderColor);
  });
}

void cuTexRefGetAddress_v2(CUdeviceptr* address, CUtexref texture) {
  const Reference& reference = referenceOf(texture);
  const bool isPitched = reference.memory && reference.memory->resType == CU_RESOURCE_TYPE_PITCH2D;
  out(address) = isPitched ? reference.memory->res.pitch2D.devPtr
                           : boundTo(reference, CU_RESOURCE_TYPE_LINEAR).linear.devPtr;
}

void cuTexRefGetArray(CUarray* array, CUtexref texture) {
  out(array) = boundTo(referenceOf(texture), CU_RESOURCE_TYPE_ARRAY).array.hArray;
}

void cuTexRefGetMipmappedArray(CUmipmappedArray* array, CUtexref texture) {
  out(array) =
      boundTo(referenceOf(texture), CU_RESOURCE_TYPE_MIPMAPPED_ARRAY).mipmap.hMipmappedArray;
}

void cuSurfRefGetArray(CUarray* array, CUsurfref surface) {
  out(array) = boundTo(referenceOf(surface, Kind::Surface), CU_RESOURCE_TYPE_ARRAY).array.hArray;
}

void cuTexRefGetFormat(CUarray_format* format, int* channels, CUtexref texture) {
  const Reference& reference = referenceOf(texture);
  setIfAsked(format, reference.format);
  setIfAsked(channels, static_cast<int>(reference.channels));
}

void cuTexRefGetAddressMode(CUaddress_mode* mode, CUtexref texture, int axis) {
  require(axis >= 0 && axis < 3);
  out(mode) = referenceOf(texture).sampling.addressMode[axis];
}

void cuTexRefGetFilterMode(CUfilter_mode* mode, CUtexref texture) {
  out(mode) = referenceOf(texture).sampling.filterMode;
}

void cuTexRefGetMipmapFilterMode(CUfilter_mode* mode, CUtexref texture) {
  out(mode) = referenceOf(texture).sampling.mipmapFilterMode;
}

void cuTexRefGetMipmapLevelBias(float* bias, CUtexref texture) {
  out(bias) = referenceOf(texture).sampling.mipmapLevelBias;
}

void cuTexRefGetMipmapLevelClamp(float* lowest, float* highest, CUtexref texture) {
  const CUDA_TEXTURE_DESC& sampling = referenceOf(texture).sampling;
  out(lowest) = sampling.minMipmapLevelClamp;
  out(highest) = sampling.maxMipmapLevelClamp;
}

void cuTexRefGetMaxAnisotropy(int* most, CUtexref texture) {
  out(most) = static_cast<int>(referenceOf(texture).sampling.maxAnisotropy);
}

void cuTexRefGetFlags(unsigned* flags, CUtexref texture) {
  out(flags) = referenceOf(texture).sampling.flags;
}

void cuTexRefGetBorderColor(float* colour, CUtexref texture) {
  std::ranges::copy(referenceOf(texture).sampling.borderColor, &out(colour));
}

} // namespace api
} // namespace heddle::cuda
