"""Write one uint16 volume (slices, rows, columns) in every format that is read.

A writer takes the volume, a folder to write in and the voxel size in µm, and returns the path
that names the plug. Where a library writes the format, it is used, so that a reader and its
test do not share a misunderstanding.
"""

import bz2
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

Writer = Callable[[np.ndarray, Path, float], Path]


def _made(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _per_cm(voxel_um: float) -> dict:
    return {"resolution": (1e4 / voxel_um,) * 2, "resolutionunit": "CENTIMETER"}


def tiff_slices(volume, folder, voxel_um):
    plug = _made(folder / "plug")
    for z, pixels in enumerate(volume):
        tifffile.imwrite(plug / f"slice_{z + 1}.tif", pixels, **_per_cm(voxel_um))
    return plug


def png_slices(volume, folder, voxel_um):
    plug = _made(folder / "plug")
    for z, pixels in enumerate(volume):
        Image.fromarray(pixels).save(plug / f"{z}.png", compress_level=1)
    return plug


def bruker(volume, folder, voxel_um):
    plug, rec = folder / "plug", _made(folder / "plug" / "plug_Rec")
    log = (
        "[System]\r\nCamera Pixel Size (um)=9.0\r\n"
        "[Acquisition]\r\nFilename Prefix=plug\r\nImage Pixel Size (um)=7.5\r\n"
        f"[Reconstruction]\r\nPixel Size (um)={voxel_um}\r\n"
    )
    (plug / "plug.log").write_text(log)
    (rec / "plug_rec.log").write_text(log)
    for number in range(5):
        tifffile.imwrite(plug / f"plug{number:08}.tif", np.full((8, 12), number, np.uint16))
    for z, pixels in enumerate(volume):
        tifffile.imwrite(rec / f"plug_rec{z + 27:08}.tif", pixels)
    Image.new("L", (8, 8)).save(rec / "plug_rec_spr.bmp")
    return plug


def tiff(volume, folder, voxel_um, **options):
    path = _made(folder) / "plug.tif"
    options = {"photometric": "minisblack"} | _per_cm(voxel_um) | options
    tifffile.imwrite(path, volume, metadata=None, **options)
    return path


def imagej(volume, folder, voxel_um, axes="ZYX", **options):
    path = _made(folder) / "plug.tif"
    metadata = {"axes": axes, "unit": "micron", "spacing": voxel_um}
    resolution = (1 / voxel_um,) * 2
    tifffile.imwrite(path, volume, imagej=True, resolution=resolution, metadata=metadata, **options)
    return path


def ome(volume, folder, voxel_um):
    path = _made(folder) / "plug.ome.tif"
    metadata = {"axes": "ZYX"} | {f"PhysicalSize{axis}": voxel_um for axis in "XYZ"}
    tifffile.imwrite(path, volume, ome=True, photometric="minisblack", metadata=metadata)
    return path


def raw(volume, folder, voxel_um, name="plug_{x}x{y}x{z}_uint16_{um}um.raw"):
    z, y, x = volume.shape
    path = _made(folder) / name.format(x=x, y=y, z=z, um=voxel_um, nm=round(voxel_um * 1000))
    volume.astype("<u2").tofile(path)
    return path


def pcr(volume, folder, voxel_um):
    z, y, x = volume.shape
    path = raw(volume, folder, voxel_um, "plug.vol").with_suffix(".pcr")
    path.write_text(
        f"[VolumeData]\nVolume_SizeX={x}\nVolume_SizeY={y}\nVolume_SizeZ={z}\n"
        f"VoxelSizeRec={voxel_um / 1000}\nFormat=5\nVOL_File=S:\\scans\\plug.vol\n"
    )
    return path


def vgi(volume, folder, voxel_um):
    z, y, x = volume.shape
    path, mm = _made(folder) / "plug.vgi", voxel_um / 1000
    (folder / "voxels.vol").write_bytes(bytes(16) + volume.astype("<u2").tobytes())
    path.write_text(
        "{volume1}\n[representation]\ndatatype = unsigned integer\nbitsperelement = 8\n"
        f"[file1]\nSkipHeader = 16\nSize = {x} {y} {z}\nName = D:\\scans\\voxels.vol\n"
        "Datatype = unsigned integer\nBitsPerElement = 16\n"
        f"{{volumeprimitive1}}\n[geometry]\nresolution = {mm} {mm} {mm}\nunit = mm\n"
    )
    return path


def _anu_block(path, volume, start, total, voxel_um, model):
    import netCDF4

    with netCDF4.Dataset(path, "w", format=model) as file:
        names = [f"tomo_{axis}dim" for axis in "zyx"]
        for name, size in zip(names, volume.shape, strict=True):
            file.createDimension(name, size)
        file.createVariable("tomo", "i2", names)[:] = volume.view(np.int16)
        file.voxel_size_xyz = np.full(3, voxel_um / 1000, np.float32)
        file.voxel_unit = "mm"
        file.zdim_total = np.int32(total)
        file.zdim_range = np.array([start, start + len(volume) - 1], np.int32)
    return path


def anu(volume, folder, voxel_um):
    """65535 reads back as NaN: it is this format's mask."""
    path = _made(folder) / "tomo_plug.nc"
    return _anu_block(path, volume, 0, len(volume), voxel_um, "NETCDF3_64BIT_OFFSET")


def anu_blocks(volume, folder, voxel_um):
    plug, step = _made(folder / "tomo_plug_nc"), -(-len(volume) // 3)
    for number, z in enumerate(range(0, len(volume), step)):
        path = plug / f"block{number:08}.nc"
        _anu_block(path, volume[z : z + step], z, len(volume), voxel_um, "NETCDF4")
    return plug


def geoslicer(volume, folder, voxel_um, axes="zyx"):
    import netCDF4

    path = _made(folder) / "plug.nc"
    with netCDF4.Dataset(path, "w") as file:
        for axis, size in zip("zyx", volume.shape, strict=True):
            file.createDimension(axis, size)
            file.createVariable(axis, "f8", axis)[:] = 3 + np.arange(size) * voxel_um / 1000
        stored = volume.transpose(["zyx".index(axis) for axis in axes])
        file.createVariable("microtom", "u2", tuple(axes), zlib=True, complevel=1)[:] = stored
        file.createVariable("pores", "u1", tuple(axes)).labels = "Name,Index,Color"
    return path


def hdf5(volume, folder, voxel_um):
    import h5py

    path = _made(folder) / "plug.h5"
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("scan/grey", data=volume, chunks=True, compression=1)
        dataset.attrs["element_size_um"] = [voxel_um] * 3
        file["scan/histogram"] = np.arange(4)
    return path


def dicom_file(path, pixels, voxel_um, **elements):
    """One CT image, or several frames; `elements` are added by keyword."""
    from pydicom import Dataset, uid

    dataset = Dataset()
    dataset.set_pixel_data(pixels, "MONOCHROME2", 16)
    dataset.SOPClassUID = uid.CTImageStorage
    dataset.SeriesInstanceUID = "1.2.3"
    dataset.PixelSpacing = [f"{voxel_um / 1000:.8g}"] * 2
    dataset.update(elements)
    dataset.save_as(path, enforce_file_format=True)
    return path


def dicom(volume, folder, voxel_um):
    """Without suffixes, and numbered against the direction of z."""
    plug = _made(folder / "plug")
    for z, pixels in enumerate(volume):
        number, position = len(volume) - z, [0, 0, f"{z * voxel_um / 1000:.8g}"]
        path = plug / f"IM{number}"
        dicom_file(path, pixels, voxel_um, InstanceNumber=number, ImagePositionPatient=position)
    return plug


def dicom_frames(volume, folder, voxel_um):
    return dicom_file(_made(folder) / "plug.dcm", volume, voxel_um)


def itk(volume, folder, voxel_um, name, compress=False):
    import SimpleITK

    image = SimpleITK.GetImageFromArray(volume, isVector=False)
    image.SetSpacing([voxel_um / 1000] * 3)
    path = _made(folder) / name
    SimpleITK.WriteImage(image, str(path), compress)
    if path.suffix in (".nrrd", ".nhdr"):  # ITK writes no unit.
        units = b'space units: "mm" "mm" "mm"\nencoding:'
        path.write_bytes(path.read_bytes().replace(b"encoding:", units, 1))
    return path


def nrrd_bzip2(volume, folder, voxel_um):
    z, y, x = volume.shape
    header = (
        f"NRRD0004\ntype: uint16_t\ndimension: 3\nsizes: {x} {y} {z}\nendian: big\n"
        f'spacings: {voxel_um} {voxel_um} {voxel_um}\nunits: "um" "um" "um"\nencoding: bzip2\n\n'
    )
    path = _made(folder) / "plug.nrrd"
    path.write_bytes(header.encode() + bz2.compress(volume.astype(">u2").tobytes(), 1))
    return path


def npy(volume, folder, voxel_um, order="C"):
    path = _made(folder) / "plug.npy"
    np.save(path, np.asarray(volume, order=order))
    return path


WRITERS: dict[str, Writer] = {
    "tiff-slices": tiff_slices,
    "png-slices": png_slices,
    "bruker": bruker,
    "tiff": tiff,
    "tiff-compressed": partial(tiff, compression="zlib"),
    "bigtiff": partial(tiff, bigtiff=True, byteorder=">"),
    "tiff-volumetric": partial(tiff, volumetric=True, tile=(4, 16, 16), compression="zlib"),
    "tiff-volumetric-strips": partial(tiff, volumetric=True),
    "tiff-white-is-zero": lambda volume, *rest: tiff(~volume, *rest, photometric="miniswhite"),
    "imagej": imagej,
    "imagej-channels": partial(imagej, axes="CYX"),
    "imagej-time": partial(imagej, axes="TYX"),
    "imagej-one-header": partial(imagej, truncate=True, byteorder=">"),
    "ome": ome,
    "raw": raw,
    "raw-geoslicer": partial(raw, name="PLUG_CT_{x:04}_{y:04}_{z:04}_{nm:05}nm.raw"),
    "pcr": pcr,
    "vgi": vgi,
    "anu": anu,
    "anu-blocks": anu_blocks,
    "geoslicer": geoslicer,
    "netcdf-xyz": partial(geoslicer, axes="xyz"),
    "hdf5": hdf5,
    "dicom": dicom,
    "dicom-frames": dicom_frames,
    "nrrd": partial(itk, name="plug.nrrd"),
    "nrrd-gzip": partial(itk, name="plug.nrrd", compress=True),
    "nrrd-bzip2": nrrd_bzip2,
    "nhdr": partial(itk, name="plug.nhdr"),
    "mha": partial(itk, name="plug.mha"),
    "mha-compressed": partial(itk, name="plug.mha", compress=True),
    "mhd": partial(itk, name="plug.mhd"),
    "nifti": partial(itk, name="plug.nii"),
    "nifti-gzip": partial(itk, name="plug.nii.gz"),
    "npy": npy,
    "npy-fortran": partial(npy, order="F"),
}

#: Formats with nowhere to put a voxel size, or no unit for it.
WITHOUT_VOXEL_SIZE = frozenset({"png-slices", "mha", "mha-compressed", "mhd", "npy", "npy-fortran"})


def rock(shape=(7, 20, 24), seed=0) -> np.ndarray:
    """Noise over the whole uint16 range but for ANU's mask, so that any misreading shows."""
    return np.random.default_rng(seed).integers(0, 65535, shape, dtype=np.uint16)


def open_only(path: Path, **hints):
    """Open the one scan under `path`."""
    from microfacies.readers.ct.find import find_scans
    from microfacies.readers.ct.formats import open_scan
    from microfacies.readers.ct.scan import Hints

    (scan,) = find_scans(path).scans
    return open_scan(scan, Hints(**hints))


def load(path: Path, **hints) -> np.ndarray:
    """Every slice of the one scan under `path`."""
    volume = open_only(path, **hints)
    try:
        return np.stack([volume.read(z) for z in range(volume.shape[0])])
    finally:
        volume.close()


def edit(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    return path
